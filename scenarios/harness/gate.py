"""Judge a run against a baseline, world by world."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from scipy.special import bdtrc, ndtri, stdtr, stdtrit

from scenarios.harness.folders import differences, read_json
from scenarios.harness.records import FORMAT, Config
from scenarios.harness.statistics import Metric

ALPHA, POWER = 0.05, 0.8
RATE_TOLERANCE, SHARE_TOLERANCE = 0.02, 0.1
# A share of a baseline that is nearly 0 would be no tolerance at all.
LEAST_TOLERANCE = {"m": 0.001, "count": 0.5, "s": 0.1}
MODELS_OWN = ("model", "timeout")  # settings that describe the model, and not the test
MOST_WORLDS = 100_000

Verdict = Literal["pass", "regression", "below floor", "too few worlds", "missing"]
EXIT_CODES: dict[Verdict, int] = {
    "pass": 0,
    "regression": 1,
    "below floor": 1,
    "too few worlds": 2,
    "missing": 2,
}


class Result(Struct):
    """What the gate reads of `run.json`."""

    format: int
    config: Config
    metrics: dict[str, Metric]
    per_world: dict[str, dict[str, list[float | None]]]
    errors: list[str]

    def worlds(self, name: str) -> np.ndarray:
        """For the system under test. NaN where a world does not give the metric."""
        own = self.per_world.get(self.config.systems[0].name, {})
        return np.array(own.get(name, [None] * len(self.config.seeds)), float)


def read_result(path: Path) -> Result:
    file = path if path.suffix == ".json" else path / "run.json"
    if not file.exists():
        raise ValueError(f"{path} holds no finished run: it has no run.json")
    if read_json(file).get("format") != FORMAT:
        raise ValueError(f"{file} is not a run of format {FORMAT}; a later Skyloop may read it")
    result: Result = read_json(file, Result)
    lengths = {len(values) for each in result.per_world.values() for values in each.values()}
    if not result.config.systems or lengths - {len(result.config.seeds)}:
        raise ValueError(f"{file} is damaged: it lacks its systems, or a value for each world")
    return result


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    baseline: Metric
    run: Metric | None
    verdict: Verdict
    losses: np.ndarray  # in each world; positive is worse
    tolerance: float
    catchable: float = math.inf  # the smallest loss that would probably have failed
    worlds_needed: int = 0
    floor: float | None = None

    @property
    def loss(self) -> float:
        known = self.losses[np.isfinite(self.losses)]
        return float(known.mean()) if len(known) else math.nan


@dataclass(frozen=True)
class Judgement:
    findings: Sequence[Finding]
    obstacles: Sequence[str]  # reasons that the runs cannot pass, whatever their scores

    @property
    def exit_code(self) -> int:
        codes = {EXIT_CODES[each.verdict] for each in self.findings} | {2 * bool(self.obstacles)}
        return 1 if 1 in codes else max(codes)


class PairedTest:
    """One-sided: Student's t, or the exact sign test for outcomes that are each a yes or a no."""

    def __init__(self, losses: np.ndarray, is_binary: bool) -> None:
        self.losses, self.is_binary, self.count = losses, is_binary, len(losses)
        self.spread = float(losses.std(ddof=1)) if self.count > 1 else math.nan

    @property
    def p_value(self) -> float:
        if self.is_binary:
            return float(
                bdtrc(int((self.losses > 0).sum()) - 1, np.count_nonzero(self.losses), 0.5)
            )
        if self.count < 2 or self.losses.mean() <= 0:
            return 1.0
        return float(
            stdtr(self.count - 1, -self.losses.mean() * self.count**0.5 / max(self.spread, 1e-300))
        )

    def catchable(self, level: float, count: Any) -> Any:
        """The loss that is significant four times in five, with that many worlds."""
        if not self.is_binary:
            return (stdtrit(count - 1, 1 - level) + ndtri(POWER)) * self.spread / np.sqrt(count)
        flips = math.ceil(-math.log2(level))
        noise = (ndtri(1 - level) + ndtri(POWER)) * np.sqrt(2 * (self.losses < 0).mean() / count)
        return np.maximum((flips + ndtri(POWER) * flips**0.5) / count, noise)

    def worlds_needed(self, level: float) -> int:
        counts = range(self.count + 1, MOST_WORLDS)
        return counts.start + bisect_left(
            counts, True, key=lambda count: not self.catchable(level, count) > self.losses.mean()
        )


def default_tolerance(metric: Metric) -> float:
    if metric.unit == "fraction":
        return RATE_TOLERANCE
    return max(SHARE_TOLERANCE * abs(metric.value), LEAST_TOLERANCE.get(metric.unit, 0))


def _significant(p_values: Mapping[str, float]) -> set[str]:
    """By Holm's rule, so that testing many metrics raises no more false alarms than one."""
    found: set[str] = set()
    for name in sorted(p_values, key=p_values.__getitem__):
        if p_values[name] > ALPHA / (len(p_values) - len(found)):
            break
        found.add(name)
    return found


def _setup(config: Config) -> dict[str, Any]:
    settings = {key: value for key, value in config.settings.items() if key not in MODELS_OWN}
    return settings | {
        key: getattr(config, key) for key in ("environment", "seeds", "backend", "scene")
    }


def judge(
    baseline: Result, run: Result, tolerances: Mapping[str, float], floors: Mapping[str, float]
) -> Judgement:
    if changed := differences(_setup(baseline.config), _setup(run.config)):
        return Judgement(
            [], [f"The runs are not the same test: they differ in {', '.join(changed)}."]
        )
    obstacles = [
        f"In the {name}, {error}"
        for name, each in (("baseline", baseline), ("run", run))
        for error in each.errors
    ]
    losses, tests = {}, {}
    for name, metric in baseline.metrics.items():
        before, after = baseline.worlds(name), run.worlds(name)
        losses[name] = (before - after) * (1 if metric.better == "higher" else -1)
        is_known = np.isfinite(losses[name])
        # A world may have nothing to measure, but most of them must.
        if name in run.metrics and is_known.sum() > np.isfinite(before).sum() / 2:
            is_binary = (
                name.endswith(("success_rate", "error_rate"))
                and np.isin(losses[name][is_known], (-1, 0, 1)).all()
            )
            tests[name] = PairedTest(losses[name][is_known], bool(is_binary))
    significant = _significant({name: test.p_value for name, test in tests.items()})
    level = ALPHA / max(len(tests), 1)

    def finding(name: str, metric: Metric) -> Finding:
        tolerance, floor = tolerances.get(name, default_tolerance(metric)), floors.get(name)
        if not (test := tests.get(name)):
            return Finding(name, metric, run.metrics.get(name), "missing", losses[name], tolerance)
        verdict: Verdict = "pass"
        if test.losses.mean() > tolerance + 1e-12:
            verdict = "regression" if name in significant else "too few worlds"
        value = run.metrics[name].value
        if (
            floor is not None
            and (floor - value if metric.better == "higher" else value - floor) > 1e-12
        ):
            verdict = "below floor"
        catchable = max(
            float(np.nan_to_num(test.catchable(level, test.count), nan=math.inf, posinf=math.inf)),
            tolerance,
        )
        needed = test.worlds_needed(level) if verdict == "too few worlds" else 0
        return Finding(
            name,
            metric,
            run.metrics[name],
            verdict,
            losses[name],
            tolerance,
            catchable,
            needed,
            floor,
        )

    findings = [finding(*each) for each in baseline.metrics.items()]
    return Judgement(findings, obstacles + ["The baseline has no metrics."] * (not findings))
