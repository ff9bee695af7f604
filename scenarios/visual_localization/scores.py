"""A localization run's records, scored."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from envs.landmark_flight import FAILURES
from perception.localization.designs import CLASSES
from scenarios.harness.box_records import BoxBook
from scenarios.harness.records import Episode, Run, System, read_csv
from scenarios.harness.routes import LOOP_COLUMNS, RouteScores
from scenarios.harness.statistics import Metric, weighted
from scenarios.visual_localization.trial_views import ANGLES

HEADLINE = {
    "ap50": "AP50",
    **{f"error_m_{angle}": f"Error at {angle}°" for angle in ANGLES},
} | LOOP_COLUMNS
ELLIPSE_95 = 2.4477  # deviations, in two dimensions

Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of rising values, and rows of weights


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(axis=1)


def quantile(share: float) -> Statistic:
    def of(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        below, wanted = weights.cumsum(axis=1), share * weights.sum(axis=1, keepdims=True)
        middle = values[(below >= wanted).argmax(axis=1)] + values[(below > wanted).argmax(axis=1)]
        return np.where(wanted[:, 0], middle / 2, np.nan)

    return of


def _flight_errors(episode: Episode) -> np.ndarray:
    """Each report's error: in metres, and in its own deviations where it gives them."""
    reports = episode.log("reports")
    gaps = (
        reports[:, 1:3]
        - episode.positions()[np.searchsorted(episode.steps()["time_s"], reports[:, 0] - 1e-4), :2]
    )
    (north, east), (first, shared, second) = gaps.T, reports[:, 3:].T
    determinant = np.where(first * second > shared**2, first * second - shared**2, np.nan)
    return np.column_stack(
        [
            np.hypot(north, east),
            np.sqrt(
                (second * north**2 - 2 * shared * north * east + first * east**2) / determinant
            ),
        ]
    )


class LocalizationScores(RouteScores):
    failures = FAILURES

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.boxes = BoxBook(run, CLASSES)
        parts = [read_csv(run.world(seed) / "trials.csv", ["method"]) for seed in self.seeds]
        self.trials = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        self.trials["world"] = np.repeat(
            np.arange(len(parts)), [len(each["method"]) for each in parts]
        )
        self.trials["has_fix"] = np.isfinite(self.trials["error_m"]) * 1.0
        self.trials["in_ellipse"] = np.where(
            np.isnan(self.trials["deviations"]), np.nan, self.trials["deviations"] <= ELLIPSE_95
        )
        self.flights = {
            system.key: list(map(_flight_errors, run.episodes(system)))
            for system in run.systems("main")
        }

    def _over(
        self,
        values: np.ndarray,
        owners: np.ndarray,
        statistic: Statistic,
        worlds: Sequence[int] | None,
        unit: str,
    ) -> Metric | None:
        chosen = range(len(self.seeds)) if worlds is None else worlds
        kept = np.flatnonzero(np.isfinite(values) & np.isin(owners, chosen))
        kept = kept[np.argsort(values[kept])]
        if not len(kept):
            return None
        return weighted(
            lambda weights: statistic(values[kept], weights[:, owners[kept]]),
            chosen,
            len(self.seeds),
            unit,
            "lower" if unit == "m" else "higher",
        )

    def of_trials(
        self,
        method: str,
        column: str = "error_m",
        statistic: Statistic | None = None,
        worlds: Sequence[int] | None = None,
        **where: Any,
    ) -> Metric | None:
        """Over views that show their landmark. By default, aimed from the run's height."""
        usual = {
            "method": method,
            "in_view": 1,
            "off_axis": 0,
            "height_m": self.run.config.settings["height_m"],
            "angle_deg": ANGLES,
        }
        is_chosen = np.all(
            [np.isin(self.trials[name], value) for name, value in (usual | where).items()], axis=0
        )
        is_error = column == "error_m"
        values, owners = self.trials[column][is_chosen], self.trials["world"][is_chosen]
        return self._over(
            values,
            owners,
            statistic or (quantile(0.5) if is_error else mean),
            worlds,
            "m" if is_error else "fraction",
        )

    def per_frame(self, system: System) -> str:
        """The method that names its fixes from single frames."""
        return (
            f"{system.key}/frame" if f"{system.key}/frame" in self.trials["method"] else system.key
        )

    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        found = {"ap50": self.boxes.precision("aimed", system.key, worlds)}
        if system.role == "main":
            found |= {
                f"error_m_{angle}": self.of_trials(system.key, worlds=worlds, angle_deg=angle)
                for angle in ANGLES
            }
            found["fix_rate"] = self.of_trials(self.per_frame(system), "has_fix", worlds=worlds)
            errors = [self.flights[system.key][world][:, 0] for world in worlds]
            owners = np.repeat(worlds, list(map(len, errors)))
            found["flight_error_m"] = self._over(np.concatenate(errors), owners, mean, worlds, "m")
        return {name: metric for name, metric in found.items() if metric} | super().measure(
            system, worlds
        )

    def flight_coverage(self, system: System) -> Metric | None:
        deviations = [each[:, 1] for each in self.flights[system.key]]
        owners = np.repeat(range(len(deviations)), list(map(len, deviations)))
        every = np.concatenate(deviations)
        return self._over(
            np.where(np.isnan(every), np.nan, every <= ELLIPSE_95), owners, mean, None, "fraction"
        )
