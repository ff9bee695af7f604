"""Where a sweep's score gives way, in words, curves and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from scenarios.harness.figures import Plot, curve, legend_above, panels, system_colour
from scenarios.harness.records import Config
from scenarios.harness.report import Item, Report, Section
from scenarios.harness.scenario import Scenario
from scenarios.harness.statistics import Metric
from scenarios.harness.tables import Cell, Table, shown

RATE_DROP, LEAST_RATE, GROWTH = 0.1, 0.5, 1.5  # what counts as failing, if no one says


@dataclass(frozen=True)
class Point:
    key: str
    value: Any
    config: Config

    @property
    def name(self) -> str:
        return f"{self.key} = {_text(self.value)}"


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
        onwards = range(best, -1 if step < 0 else len(values), step)
        for index in [index for index in onwards if is_failing[index]][:1]:
            firsts.append(values[index])
            words.append(
                f"as {key} {way} from {_text(values[index - step])} to {_text(values[index])}"
            )
    return firsts, "starts to fail " + ", and ".join(words)


class Finding(NamedTuple):
    system: str
    key: str
    threshold: float
    fails_at: list[Any]
    words: str


@dataclass(frozen=True)
class Series:
    """One parameter's values, and what was measured at each."""

    key: str
    values: list[Any]
    measured: list[Measured]

    @property
    def systems(self) -> list[str]:
        return list(self.measured[0])

    def findings(self, metric: str, given: float | None) -> Iterator[Finding]:
        for system in self.systems:
            scores = [each[system][metric] for each in self.measured if metric in each[system]]
            if len(scores) == len(self.values):
                threshold = default_threshold(scores) if given is None else given
                firsts, words = breaking_point(self.key, self.values, scores, threshold)
                limit = shown(Metric(threshold, None, None, 1, scores[0].unit, scores[0].better))[0]
                side = "under" if scores[0].better == "higher" else "over"
                words = f"{system} {words} ({metric} {side} {limit} fails)."
                yield Finding(system, self.key, threshold, firsts, words)

    def figure(self, headline: dict[str, str]) -> Figure:
        values, are_numbers = self.values, all(map(_is_number, self.values))
        places = values if are_numbers else range(len(values))
        figure, axes = panels(len(headline), 3, 2.5)
        for axis, (name, label) in zip(axes, headline.items(), strict=True):
            lines, unit = [], ""
            for index, system in enumerate(self.systems):
                scores = [each[system].get(name) for each in self.measured]
                lines.append((curve(axis, places, scores, system_colour(index)), system))
                unit = next((each.unit for each in scores if each), unit)
            suffix = {"fraction": " (%)", "count": "", "": ""}.get(unit, f" ({unit})")
            axis.set(xlabel=self.key, title=label + suffix)
            is_wide = are_numbers and 0 < 30 * min(values) < max(values)
            if is_wide:
                axis.set_xscale("log")
            if is_wide or not are_numbers:
                axis.set_xticks(places, list(map(_text, values)))
        legend_above(figure, lines)
        return figure

    def section(self, name: str, headline: dict[str, str], findings: Sequence[Finding]) -> Section:
        rows: list[list[Cell]] = [
            [system, _text(value), *map(each[system].get, headline)]
            for system in self.systems
            for value, each in zip(self.values, self.measured, strict=True)
        ]
        items: list[Item] = [
            *(each.words for each in findings if each.key == self.key),
            Plot(name, "Bands are 95% intervals over worlds.", self.figure(headline)),
            Table(name, f"Against {self.key}", ["System", self.key, *headline.values()], rows),
        ]
        return Section(self.key, items)


def sweep_report(
    scenario: Scenario,
    results: Sequence[tuple[Point, Measured]],
    metric: str,
    threshold: float | None,
    errors: Sequence[str],
) -> tuple[Report, list[Finding]]:
    known = dict.fromkeys(
        name for _, each in results for metrics in each.values() for name in metrics
    )
    if metric not in known:
        raise ValueError(f"--metric {metric} is none of: {', '.join(known)}. The episodes are kept")
    headline = {metric: metric} | {
        name: label for name, label in scenario.headline.items() if name in known
    }
    by_key: dict[str, Series] = {}
    for point, measured in results:
        series = by_key.setdefault(point.key, Series(point.key, [], []))
        series.values.append(point.value)
        series.measured.append(measured)
    findings = [each for series in by_key.values() for each in series.findings(metric, threshold)]
    rows: list[list[Cell]] = [
        [point.name, *(metrics.get(metric) for metrics in each.values())] for point, each in results
    ]
    config, systems = results[0][0].config, list(results[0][1])
    report = Report(
        title=f"Sweep of {scenario.name}",
        subtitle=(
            f"{config.environment}: {len(config.seeds)} worlds at each point. Each parameter varies"
            " alone."
        ),
        verdict=" ".join(each.words for each in findings if each.system == systems[0]),
        summary=Table("summary", metric, [metric, *systems], rows),
        sections=[
            series.section(f"sweep_{number}", headline, findings)
            for number, series in enumerate(by_key.values(), 1)
        ],
        errors=errors,
    )
    return report, findings
