"""A formation run's records, scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perception.aircraft.designs import CLASSES
from perception.detection.boxes import Labels, iou
from scenarios.harness.box_records import BoxBook
from scenarios.harness.records import Episode, Run, System
from scenarios.harness.scores import Scores
from scenarios.harness.statistics import Metric, bootstrap, pooled, success_rate

HEADLINE = {
    "accuracy": "Accuracy",
    "map50": "mAP50",
    "in_view_rate": "Leader in view",
    "distance_error_m": "Distance error",
    "success_rate": "Success",
}
TRAINING_SEEDS = (0, 1, 2)
SETTLING_S, NEAR_MISS_M, IN_VIEW = 3.0, 4.0, 0.9
ON_TARGET_PX, CLASSIFIED_IOU = 25.0, 0.3


class Flight(NamedTuple):
    in_view_rate: float
    distance_error_m: float
    identity_switches: int
    near_misses: int
    collisions: int
    errored: bool
    succeeded: bool


def identity_switches(followed: np.ndarray, tanker: np.ndarray, receiver: np.ndarray) -> int:
    """From (n, 2) pixels: how often the agent went from following the tanker to anything else."""
    to_tanker, to_receiver = (
        np.where(each[:, 0] < 0, np.inf, np.linalg.norm(followed - each, axis=1))
        for each in (tanker, receiver)
    )
    # Where the two overlap, the box could be either's.
    is_tanker = (to_tanker < ON_TARGET_PX) & (to_tanker < to_receiver + ON_TARGET_PX / 2)
    return int((np.diff(is_tanker.astype(int), prepend=1) < 0).sum())


def score_flight(episode: Episode, steps_planned: int, distance_m: float) -> Flight:
    steps, reports, ended = episode.steps(), episode.log("reports"), episode.outcome.ended
    tanker, receiver = (
        np.column_stack([steps[f"{name}_x"], steps[f"{name}_y"]]) for name in ("tanker", "receiver")
    )
    rows = np.searchsorted(steps["time_s"], reports[:, 0] - 1e-4)
    errors = np.abs(steps["distance_error_m"])
    settled = errors[steps["time_s"] >= min(SETTLING_S, steps["time_s"][-1])]
    # Time lost to a crash is out of view.
    in_view = float((tanker[1:, 0] >= 0).sum() / steps_planned)
    return Flight(
        in_view,
        float(settled.mean()),
        identity_switches(reports[:, 1:], tanker[rows], receiver[rows]),
        int((np.diff((steps["nearest_m"] < NEAR_MISS_M).astype(int), prepend=0) > 0).sum()),
        int(ended == "collision"),
        ended == "agent_error",
        ended == "timeout" and in_view >= IN_VIEW and errors[-1] < distance_m,
    )


def classified(rows: np.ndarray, truth: Labels) -> tuple[int, int]:
    """How many true boxes take their own class from the surest box on them, and of how many."""
    boxes, labels = truth.xyxy[~truth.is_ignored], truth.labels[~truth.is_ignored]
    scores = (iou(boxes, np.ascontiguousarray(rows[:, :4])) >= CLASSIFIED_IOU) * rows[:, 4]
    guesses = np.append(-1, rows[:, 5])[
        np.column_stack([np.zeros(len(boxes)), scores]).argmax(axis=1)
    ]
    return int((guesses == labels).sum()), len(labels)


class FormationScores(Scores):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        settings, self.boxes = run.config.settings, BoxBook(run, CLASSES)
        planned = int(np.ceil(settings["duration_s"] * settings["control_hz"] - 1e-9))
        self.flights = {
            each.key: [
                score_flight(episode, planned, settings["distance_m"])
                for episode in run.episodes(each)
            ]
            for each in run.systems("main")
        }
        self.has_tanker = self.in_worlds("site.json")[0]["has_tanker"]
        self._classified: dict[str, np.ndarray] = {}

    def accuracy(self, key: str, worlds: Sequence[int]) -> Metric | None:
        if not self.boxes.has("all", key):
            return None
        if key not in self._classified:
            counts = list(map(classified, self.boxes.found("all", key), self.boxes.truth("all")))
            self._classified[key] = np.reshape(counts, (len(self.seeds), -1, 2)).sum(axis=1)
        return pooled(
            self._classified[key][list(worlds)],
            lambda sums: sums[..., 0] / sums[..., 1],
            "fraction",
            "higher",
        )

    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        found = {
            "accuracy": self.accuracy(system.key, worlds),
            "map50": self.boxes.precision("all", system.key, worlds),
            "map50_rolled": self.boxes.precision("rolled", system.key, worlds),
            "map50_small": self.boxes.precision("small", system.key, worlds),
        }
        if system.key in self.flights:
            flown = dict(
                zip(
                    Flight._fields,
                    zip(*(self.flights[system.key][world] for world in worlds), strict=True),
                    strict=True,
                )
            )
            if self.has_tanker:
                found |= {
                    "in_view_rate": bootstrap(flown["in_view_rate"], "fraction", "higher"),
                    "success_rate": success_rate(flown["succeeded"]),
                }
            found["distance_error_m"] = bootstrap(flown["distance_error_m"], "m", "lower")
            found |= {
                name: bootstrap(flown[name], "count", "lower")
                for name in ("identity_switches", "near_misses", "collisions")
            }
            found["error_rate"] = bootstrap(flown["errored"], "fraction", "lower")
        return {name: metric for name, metric in found.items() if metric}
