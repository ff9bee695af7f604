"""The gate's judgement, for the terminal, for Markdown and for JUnit."""

import math
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from msgspec.structs import replace

from scenarios.harness.gate import EXIT_CODES, Finding, Judgement, Result
from scenarios.harness.records import episode_folder
from scenarios.harness.tables import Cell, Table, markdown_code, markdown_text, shown, to_markdown

EPISODES_SHOWN = 5
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _amount(finding: Finding, value: float) -> str | None:
    """In the metric's unit. A rate changes by points."""
    if not math.isfinite(value) or (finding.baseline.unit == "fraction" and value > 1):
        return None
    return shown(replace(finding.baseline, value=value + 0.0))[0].replace("%", " pt")


def _reason(finding: Finding) -> str:
    loss = (
        f"{finding.name} is worse by {_amount(finding, finding.loss)}, past its tolerance of"
        f" {_amount(finding, finding.tolerance)}"
    )
    return {
        "regression": f"{loss}.",
        "too few worlds": (
            f"{loss}, but {len(finding.losses)} worlds are too few to tell. It needs about"
            f" {finding.worlds_needed}."
        ),
        "below floor": (
            f"{finding.name} is {shown(finding.run)[0]}, past the limit of"
            f" {shown(replace(finding.baseline, value=finding.floor or 0.0))[0]}."
        ),
        "missing": f"The run lacks {finding.name}.",
    }[finding.verdict]


class GateReport:
    def __init__(self, judgement: Judgement, run: Result, folder: Path) -> None:
        self.judgement, self.run, self.folder = judgement, run, folder
        self.failed = [each for each in judgement.findings if each.verdict != "pass"]
        verdict = ("Pass", "Regression", "Could not judge")[judgement.exit_code]
        self.title = (
            f"{verdict}: {run.config.systems[0].name} in {run.config.scenario},"
            f" {len(run.config.seeds)} worlds"
        )
        self.reasons = [*judgement.obstacles, *map(_reason, self.failed)]

    @property
    def table(self) -> Table:
        rows: list[list[Cell]] = [
            [
                each.name,
                *(shown(metric)[0] for metric in (each.baseline, each.run)),
                *(_amount(each, value) for value in (each.loss, each.tolerance, each.catchable)),
                each.verdict,
            ]
            for each in self.judgement.findings
        ]
        header = ["Metric", "Baseline", "Run", "Loss", "Tolerance", "Catchable", "Verdict"]
        note = (
            "A loss is the mean over worlds. Catchable is the smallest loss that these worlds would"
            " fail four times in five."
        )
        return Table("gate", self.title, header, rows, note)

    @property
    def episodes(self) -> list[tuple[str, str]]:
        """Those that lost most, in tolerances, each with the command that shows it."""
        if not (findings := self.failed or self.judgement.findings):
            return []
        excess = np.nan_to_num([each.losses / max(each.tolerance, 1e-12) for each in findings])
        found, config = [], self.run.config
        for world in np.argsort(-excess.max(axis=0), kind="stable")[:EPISODES_SHOWN]:
            if excess[:, world].max() > 1:
                worst, seed = findings[int(excess[:, world].argmax())], config.seeds[world]
                path = episode_folder(self.folder, config.systems[0], seed).as_posix()
                command = shlex.join(["skyloop", "replay", "./" * path.startswith("-") + path])
                found.append(
                    (
                        (
                            f"World {seed}: {worst.name} is worse by"
                            f" {_amount(worst, worst.losses[world])}."
                        ),
                        command,
                    )
                )
        return found

    def markdown(self) -> str:
        parts = [f"## {markdown_text(self.title)}", *map(markdown_text, self.reasons)]
        parts += [to_markdown(self.table)] * bool(self.judgement.findings)
        if episodes := self.episodes:
            parts += [
                "### Episodes that got worse",
                "\n".join(
                    f"- {markdown_text(what)} {markdown_code(command)}"
                    for what, command in episodes
                ),
            ]
        return "\n\n".join(parts) + "\n"

    def junit(self) -> bytes:
        cases = {
            each.name: (EXIT_CODES[each.verdict], each in self.failed and _reason(each))
            for each in self.judgement.findings
        }
        cases["comparable"] = 2 * bool(self.judgement.obstacles), " ".join(self.judgement.obstacles)
        codes = [code for code, _ in cases.values()]
        name = NOT_XML.sub(" ", f"{self.run.config.scenario}.{self.run.config.systems[0].name}")
        root = ElementTree.Element("testsuites")
        counts = {"tests": len(codes), "failures": codes.count(1), "errors": codes.count(2)}
        suite = ElementTree.SubElement(
            root, "testsuite", {key: str(count) for key, count in counts.items()}, name=name
        )
        for metric, (code, reason) in cases.items():
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=metric)
            if code:
                problem = ElementTree.SubElement(
                    case, ("failure", "error")[code - 1], message=NOT_XML.sub(" ", str(reason))
                )
                problem.text = NOT_XML.sub(" ", "\n".join(map(" ".join, self.episodes)))
        return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
