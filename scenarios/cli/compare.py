"""`skyloop compare`."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def _limits(flag: str, given: Sequence[str] | None, metrics: Mapping[str, Any]) -> dict[str, float]:
    """A percentage is of 1 for a rate, and of the baseline for anything else."""
    limits = {}
    for text in given or ():
        name, _, amount = (part.strip() for part in text.partition("="))
        if name not in metrics:
            raise ValueError(
                f"{flag} {text!r} names no metric of the baseline: {', '.join(metrics)}"
            )
        try:
            value = float(amount.removesuffix("%"))
        except ValueError:
            value = math.nan
        is_rate = metrics[name].unit == "fraction"
        if amount.endswith("%"):
            value *= (1 if is_rate else abs(metrics[name].value)) / 100
        if not 0 <= value <= (1 if is_rate else 1e12):
            raise ValueError(
                f"{flag} {text!r} is not like {name}=0.05 or {name}=5%"
                + "; a rate is at most 1" * is_rate
            )
        limits[name] = value
    return limits


def compare(
    baseline: Path,
    run: Path,
    /,
    *,
    tolerance: list[str] | None = None,
    floor: list[str] | None = None,
    markdown: Path | None = None,
    junit: Path | None = None,
) -> int:
    """The gate: exit 0 for a pass, 1 for a regression, and 2 if it could not judge.

    Parameters
    ----------
    baseline
        A run's folder, or its run.json alone.
    run
        The same test, of the model to judge.
    tolerance
        METRIC=AMOUNT, as in deviation_rms_m=0.02 or accuracy=1%. May be repeated.
    floor
        METRIC=VALUE that the run must reach, whatever the baseline did. May be repeated.
    markdown
        By default compare.md in the run's folder. It is also added to $GITHUB_STEP_SUMMARY.
    junit
        By default junit.xml in the run's folder.
    """
    from rich.console import Console

    from scenarios.harness.gate import judge, read_result
    from scenarios.harness.gate_report import GateReport
    from scenarios.harness.tables import to_terminal

    before = read_result(baseline)
    after = read_result(run)
    folder = run if run.is_dir() else run.parent
    judgement = judge(
        before,
        after,
        _limits("--tolerance", tolerance, before.metrics),
        _limits("--floor", floor, before.metrics),
    )
    report = GateReport(judgement, after, folder)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120  # a log has no edge to wrap at
    if judgement.findings:
        console.print(to_terminal(report.table), report.table.note, "", sep="\n")
    lines = [
        report.title,
        *report.reasons,
        *(f"{what}\n    {command}" for what, command in report.episodes),
    ]
    console.print("\n".join(lines), soft_wrap=True)
    for path, content in (
        (markdown or folder / "compare.md", report.markdown().encode()),
        (junit or folder / "junit.xml", report.junit()),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(report.markdown() + "\n")
    return judgement.exit_code
