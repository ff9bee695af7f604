"""A field run's records, scored."""

from collections.abc import Sequence

import numpy as np

from envs.road_drive import FAILURES
from scenarios.field_road.offline import POINTS, mask_metrics
from scenarios.harness.records import Run, System, read_csv
from scenarios.harness.routes import LOOP_COLUMNS, RouteScores
from scenarios.harness.statistics import Metric, bootstrap, pooled

STOPPED_MPS, MOVING_MPS = 0.1, 0.3
REASON_M, REASON_S = 6.0, 1.0  # a stop is needless if nothing was this near for this long round it
HEADLINE = {
    "miou": "MIoU",
    "pixel_accuracy": "Pixel accuracy",
    "line_error_max": "Line error",
} | LOOP_COLUMNS


def needless_stops(steps: dict[str, np.ndarray]) -> int:
    count, is_moving = 0, False
    for time_s, speed, event in zip(
        steps["time_s"], np.abs(steps["speed_mps"]), steps["event"], strict=True
    ):
        if is_moving and speed < STOPPED_MPS and event not in FAILURES:
            count += steps["clear_m"][np.abs(steps["time_s"] - time_s) <= REASON_S].min() > REASON_M
        is_moving = event not in FAILURES and speed > (STOPPED_MPS if is_moving else MOVING_MPS)
    return int(count)


def _point_means(sums: np.ndarray) -> np.ndarray:
    return sums[..., :-1] / np.where(sums[..., -1:], sums[..., -1:], np.nan)


class RoadScores(RouteScores):
    failures = FAILURES

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.pixels = self.in_worlds("pixels.json")
        # By key: (worlds, sloping and level, the five points' summed errors and then their count).
        self.lines: dict[str, np.ndarray] = {}
        for world, seed in enumerate(self.seeds if self.lacks != "route" else ()):
            rows = read_csv(run.world(seed) / "lines.csv", ["model"])
            errors = np.column_stack(
                [*(rows[point] for point in POINTS), np.ones(len(rows["view"]))]
            )
            for key in np.unique(rows["model"]).tolist():
                if key not in self.lines:
                    self.lines[key] = np.zeros((len(self.seeds), 2, len(POINTS) + 1))
                own = rows["model"] == key
                np.add.at(self.lines[key][world], rows["level"][own].astype(int), errors[own])
        self.conduct = {
            key: np.array([
                [steps["wheel_off"].mean(), steps["walker_hit"].sum(), needless_stops(steps)]
                for steps in (episode.steps() for episode in run.episodes(system))
            ])
            for system in run.systems("main", "ablation")
            for key in [system.key]
        }  # fmt: skip

    def counts(
        self, key: str, light: str = "seen", worlds: Sequence[int] | None = None
    ) -> np.ndarray:
        """A confusion matrix for each of the worlds that has one."""
        chosen = self.pixels if worlds is None else [self.pixels[world] for world in worlds]
        return np.array([each[light][key] for each in chosen if key in each.get(light, ())])

    def line_error(
        self, key: str, worlds: Sequence[int], is_level: bool, point: int | None = None
    ) -> Metric | None:
        """At one point, or at the worst of the five."""
        if key not in self.lines:
            return None

        def error(sums: np.ndarray) -> np.ndarray:
            return (
                _point_means(sums).max(axis=-1) if point is None else _point_means(sums)[..., point]
            )

        return pooled(self.lines[key][list(worlds), int(is_level)], error, "fraction", "lower")

    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        found: dict[str, Metric | None] = {**mask_metrics(self.counts(system.key, worlds=worlds))}
        found["line_error_max"] = self.line_error(system.key, worlds, is_level=True)
        found["line_error_slope"] = self.line_error(system.key, worlds, is_level=False)
        found |= super().measure(system, worlds)
        if system.key in self.conduct:
            off_road, hit, stops = self.conduct[system.key][list(worlds)].T
            found["time_off_road"] = (
                None if self.lacks else bootstrap(off_road, "fraction", "lower")
            )
            found["walkers_hit"] = bootstrap(hit, "count", "lower")
            found["needless_stops"] = bootstrap(stops, "count", "lower")
        return {name: metric for name, metric in found.items() if metric}
