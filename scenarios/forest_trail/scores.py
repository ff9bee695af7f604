"""A forest run's records, scored."""

from collections.abc import Sequence

import numpy as np

from envs.trail_flight import FAILURES
from perception.trail.estimates import TURNS
from scenarios.harness.records import Run, System, read_csv
from scenarios.harness.routes import RouteScores
from scenarios.harness.statistics import Metric, bootstrap

STANDS = ("dense", "sparse")
HEADLINE = {
    "accuracy": "Offline accuracy",
    "success_rate": "Success",
    "completion": "Completion",
    "deviation_rms_m": "RMS deviation",
    "autonomy": "Autonomy",
}


def chosen(probabilities: np.ndarray) -> np.ndarray:
    """The likeliest turn, or -1 where the model failed."""
    return np.where(np.isnan(probabilities[..., 0]), -1, probabilities.argmax(axis=-1))


def stand_of(conditions: dict[str, float]) -> str:
    return STANDS[conditions["density"] < 0.5]


class TrailScores(RouteScores):
    failures = FAILURES

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.surveyed = [] if self.lacks == "route" else self.seeds
        shape = (len(self.seeds), run.config.settings["views"])
        self.truth = np.zeros(shape, int)  # the turn that each view calls for
        # (worlds, views, 3) probabilities, by a model's key, or `key/input` for one column.
        self.answers: dict[str, np.ndarray] = {}
        for world, seed in enumerate(self.surveyed):
            rows = read_csv(run.world(seed) / "predictions.csv", ["model"])
            views = rows["view"].astype(int)
            shares = np.column_stack([rows[turn] for turn in TURNS])
            self.truth[world, views] = rows["truth"]
            for name in np.unique(rows["model"]).tolist():
                if name not in self.answers:
                    self.answers[name] = np.full((*shape, 3), np.nan)
                own = rows["model"] == name
                self.answers[name][world, views[own]] = shares[own]

    def stand(self, name: str) -> list[int]:
        sites = enumerate(self.sites)
        return [
            index for index, site in sites if site.conditions and stand_of(site.conditions) == name
        ]

    def accuracy(
        self, probabilities: np.ndarray, worlds: Sequence[int] | slice = slice(None)
    ) -> Metric:
        right = chosen(probabilities[worlds]) == self.truth[worlds]
        return bootstrap(right.mean(axis=1), "fraction", "higher")

    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        """A user's agent gives no turns, so it has no accuracy."""
        found = super().measure(system, worlds)
        if system.key in self.answers:
            return {"accuracy": self.accuracy(self.answers[system.key], list(worlds))} | found
        return found
