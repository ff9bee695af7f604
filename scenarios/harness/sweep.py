"""Run a scenario again at each value of some parameters, and find where its score gives way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from agents.loading import stop_processes
from scenarios.harness.figures import Plot, curve, house_style, legend_above, panels, system_colour
from scenarios.harness.folders import claim, write_json
from scenarios.harness.jobs import Job, missing_jobs, run_job
from scenarios.harness.records import FORMAT, Config, Run
from scenarios.harness.report import Item, Report, Section, write_report
from scenarios.harness.runner import CONFIG
from scenarios.harness.scenario import Scenario
from scenarios.harness.statistics import Metric
from scenarios.harness.tables import Cell, Table, shown
from scenarios.harness.terminal import say, working
from scenarios.harness.workers import run_jobs

RATE_DROP, LEAST_RATE, GROWTH = 0.1, 0.5, 1.5  # what counts as failing, if no one says


@dataclass(frozen=True)
class Point:
    key: str
    value: Any
    config: Config


Measured = dict[str, dict[str, Metric]]  # by system, and by metric


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _text(value: Any) -> str:
    return f"{value:g}" if _is_number(value) else str(value)


def default_threshold(scores: Sequence[Metric]) -> float:
    if scores[0].better == "lower":
        return GROWTH * min(each.value for each in scores)
    best = max(each.value for each in scores)
    return max(best - RATE_DROP, LEAST_RATE) if scores[0].unit == "fraction" else best / GROWTH


def breaking_point(
    key: str, values: Sequence[Any], scores: Sequence[Metric], threshold: float
) -> tuple[list[Any], str]:
    """The first values that fail on each side of the best one, and the same in words."""
    margins = np.array(
        [(each.value - threshold) * (1 if each.better == "higher" else -1) for each in scores]
    )
    is_failing, best = margins < -1e-9, int(margins.argmax())
    if is_failing.all() or not is_failing.any():
        return (
            list(values) * bool(is_failing.any()),
            f"{'fails' if is_failing.any() else 'holds'} at every {key} tried",
        )
    if not all(map(_is_number, values)):
        failing = [value for value, fails in zip(values, is_failing, strict=True) if fails]
        return failing, f"fails at {key} = {', '.join(map(_text, failing))}"
    firsts, words = [], []
    for step, way in ((-1, "falls"), (1, "rises")):
        if (
            index := next(
                (i for i in range(best, -1 if step < 0 else len(values), step) if is_failing[i]),
                None,
            )
        ) is not None:
            firsts.append(values[index])
            words.append(
                f"as {key} {way} from {_text(values[index - step])} to {_text(values[index])}"
            )
    return firsts, "starts to fail " + ", and ".join(words)


def _work(scenario: Scenario, task: tuple[Run, Job]) -> None:
    run_job(scenario, *task)


class Sweep:
    """Each point is a run's folder of its own, which `skyloop report` can write up."""

    def __init__(
        self,
        scenario: Scenario,
        points: Sequence[Point],
        folder: Path,
        metric: str,
        threshold: float | None,
    ) -> None:
        self.scenario, self.points, self.folder = scenario, points, folder
        self.metric, self.threshold = metric, threshold
        self.runs = [
            Run(folder / "points" / str(index), point.config) for index, point in enumerate(points)
        ]

    def _tasks(self) -> Iterator[tuple[Run, Job]]:
        return ((run, job) for run in self.runs for job in missing_jobs(run))

    def execute(self, workers: int | None, cluster: Any = None) -> Report:
        with claim(self.folder, CONFIG, {"points": self.points}):
            for run in self.runs:
                run.folder.mkdir(parents=True, exist_ok=True)
                write_json(run.folder / CONFIG, run.config)
            count = sum(1 for _ in self._tasks())
            say(
                f"{len(self.points)} points of {len(self.points[0].config.seeds)} worlds: {count}"
                " records to make."
            )
            stop_processes()
            if count and cluster:
                cluster.run(self._tasks(), count)
            elif count:
                with working("Starting the simulator"):
                    self.scenario.warm_up(self.runs[0])
                run_jobs(partial(_work, self.scenario), self._tasks(), workers, "Sweeping", count)
            with working("Writing the report"), house_style():
                return self._report()

    def _section(
        self, number: int, own: Sequence[tuple[Point, Measured]], headline: dict[str, str]
    ) -> tuple[Section, list[dict[str, Any]]]:
        key, values, systems = own[0][0].key, [point.value for point, _ in own], list(own[0][1])
        are_numbers = all(map(_is_number, values))
        places = values if are_numbers else range(len(values))
        (figure, axes) = panels(len(headline), 3, 2.5)
        for axis, (name, label) in zip(axes, headline.items(), strict=True):
            lines = [
                (
                    curve(
                        axis,
                        places,
                        [each[system].get(name) for _, each in own],
                        system_colour(index),
                    ),
                    system,
                )
                for index, system in enumerate(systems)
            ]
            unit = next(
                (each[s][name].unit for _, each in own for s in systems if name in each[s]), ""
            )
            axis.set(
                xlabel=key,
                title=label + {"fraction": " (%)", "count": "", "": ""}.get(unit, f" ({unit})"),
            )
            if not are_numbers:
                axis.set_xticks(places, list(map(_text, values)))
            elif min(values) > 0 and max(values) > 30 * min(values):
                axis.set_xscale("log")
                axis.set_xticks(values, list(map(_text, values)))
        legend_above(figure, lines)
        findings: list[dict[str, Any]] = []
        for system in systems:
            if len(
                scores := [
                    each[system][self.metric] for _, each in own if self.metric in each[system]
                ]
            ) == len(own):
                threshold = default_threshold(scores) if self.threshold is None else self.threshold
                firsts, words = breaking_point(key, values, scores, threshold)
                limit = shown(Metric(threshold, None, None, 1, scores[0].unit, scores[0].better))[0]
                words = (
                    f"{system} {words} ({self.metric}"
                    f" {'under' if scores[0].better == 'higher' else 'over'} {limit} fails)."
                )
                findings.append(
                    {
                        "system": system,
                        "key": key,
                        "threshold": threshold,
                        "fails_at": firsts,
                        "words": words,
                    }
                )
        rows: list[list[Cell]] = [
            [system, _text(point.value), *map(each[system].get, headline)]
            for system in systems
            for point, each in own
        ]
        items: list[Item] = [
            *(each["words"] for each in findings),
            Plot(f"sweep_{number}", "Bands are 95% intervals over worlds.", figure),
            Table(f"sweep_{number}", f"Against {key}", ["System", key, *headline.values()], rows),
        ]
        return Section(key, items), findings

    def _report(self) -> Report:
        measured, errors = [], []
        for point, run in zip(self.points, self.runs, strict=True):
            scores = self.scenario.scores(run)
            measured.append({system.name: scores.metrics(system) for system in run.config.systems})
            errors += [
                f"At {point.key} = {_text(point.value)}, in"
                f" {run.folder.relative_to(self.folder).as_posix()}: {error}"
                for error in scores.errors()
            ]
        known = dict.fromkeys(
            name for each in measured for metrics in each.values() for name in metrics
        )
        if self.metric not in known:
            raise ValueError(
                f"--metric {self.metric} is none of: {', '.join(known)}. The episodes are kept"
            )
        headline = {self.metric: self.metric} | {
            name: label for name, label in self.scenario.headline.items() if name in known
        }
        by_key = groupby(zip(self.points, measured, strict=True), lambda pair: pair[0].key)
        sections, found = zip(
            *(
                self._section(number, list(own), headline)
                for number, (_, own) in enumerate(by_key, 1)
            ),
            strict=True,
        )
        findings, config = [finding for each in found for finding in each], self.points[0].config
        rows: list[list[Cell]] = [
            [
                f"{point.key} = {_text(point.value)}",
                *(metrics.get(self.metric) for metrics in each.values()),
            ]
            for point, each in zip(self.points, measured, strict=True)
        ]
        report = Report(
            title=f"Sweep of {self.scenario.name}",
            subtitle=(
                f"{config.environment}: {len(config.seeds)} worlds at each point. Each parameter"
                " varies alone."
            ),
            verdict=" ".join(
                each["words"] for each in findings if each["system"] == config.systems[0].name
            ),
            summary=Table("summary", self.metric, [self.metric, *measured[0]], rows),
            sections=sections,
            errors=errors,
        )
        write_report(report, self.folder)
        points = [
            {"key": point.key, "value": point.value, "systems": each}
            for point, each in zip(self.points, measured, strict=True)
        ]
        write_json(
            self.folder / "sweep.json",
            {
                "format": FORMAT,
                "metric": self.metric,
                "findings": findings,
                "points": points,
                "errors": errors,
            },
        )
        return report
