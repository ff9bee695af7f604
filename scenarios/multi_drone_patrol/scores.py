"""A patrol's records, scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from perception.patrol.designs import CLASSES
from scenarios.harness.box_records import BoxBook
from scenarios.harness.records import Episode, Run, System
from scenarios.harness.scores import Scores
from scenarios.harness.statistics import Metric, bootstrap, pooled, success_rate

FOUND_WITHIN_M = 2.0
ASSOCIATION = {
    "association_accuracy": (0, 1),
    "association_precision": (2, 3),
    "association_recall": (2, 4),
}
HEADLINE = {
    "map50_single": "mAP50, one drone",
    "map50_fused": "mAP50, fused",
    "association_accuracy": "Association",
    "targets_found": "Targets found",
    "false_reports": "False reports",
}


@dataclass(frozen=True)
class Search:
    """What one episode's reports came to."""

    due: int
    delays_s: list[float]  # for each target found, from when it first came within a frame
    false_reports: np.ndarray  # (n, 2), north and east
    repeats: int
    missed: np.ndarray  # (n, 2)
    found: np.ndarray  # (n, 2)


def score_search(targets: np.ndarray, reports: np.ndarray) -> Search:
    """A report finds the nearest target of its class, if that is within reach at the time."""
    latest: dict[float, np.ndarray] = {}
    first_seen: dict[float, float] = {}
    found_at: dict[float, float] = {}
    false_reports, repeats = [], 0
    for time_s in np.union1d(targets[:, 0], reports[:, 0]):
        for row in targets[
            slice(*np.searchsorted(targets[:, 0], [time_s, np.nextafter(time_s, np.inf)]))
        ]:
            latest[row[1]] = row
            if row[5] == 2:
                first_seen.setdefault(row[1], time_s)
        if len(told := reports[reports[:, 0] == time_s]):
            known, apart = np.reshape(list(latest.values()), (-1, 6)), [1, 1, 10 * FOUND_WITHIN_M]
            gaps, nearest = cKDTree(known[:, [3, 4, 2]] * apart).query(told[:, 1:] * apart)
            false_reports += told[gaps > FOUND_WITHIN_M, 1:3].tolist()
            for target in known[nearest[gaps <= FOUND_WITHIN_M], 1]:
                repeats += target in found_at
                found_at.setdefault(target, time_s)
    due = [row for row in latest.values() if row[5]]
    found, missed = (
        [row for row in due if (row[1] in found_at) == is_so] for is_so in (True, False)
    )
    delays = [max(found_at[row[1]] - first_seen.get(row[1], np.inf), 0) for row in found]
    return Search(
        len(due),
        delays,
        np.reshape(false_reports, (-1, 2)),
        repeats,
        *(np.reshape(rows, (-1, 6))[:, 3:5] for rows in (missed, found)),
    )


class PatrolScores(Scores):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.boxes, self.counts = BoxBook(run, CLASSES), self.in_worlds("counts.json")
        self.searches = {
            system.key: list(map(self._search, run.episodes(system)))
            for system in run.systems("main")
        }

    @staticmethod
    def _search(episode: Episode) -> Search:
        return score_search(episode.log("targets"), episode.log("reports"))

    def share(
        self,
        name: str,
        top: int,
        bottom: int,
        worlds: Sequence[int] | None = None,
        unit: str = "fraction",
        better: str = "higher",
    ) -> Metric | None:
        """One of a survey's counts over another."""
        chosen = self.counts if worlds is None else [self.counts[world] for world in worlds]
        rows = [
            [each[name][top], each[name][bottom]] if name in each else [0, 0] for each in chosen
        ]
        return pooled(rows, lambda sums: sums[..., 0] / sums[..., 1], unit, better)

    def _closed_loop(self, system: System, worlds: Sequence[int]) -> dict[str, Metric | None]:
        searches = [self.searches[system.key][world] for world in worlds]
        episodes = [self.run.episode(system, self.seeds[world]) for world in worlds]
        ended = [each.outcome.ended for each in episodes]
        crashes = [(each.steps()["event"] == "collision").sum() for each in episodes]
        # A scene may name no targets.
        is_scored = any(each.due for each in self.searches[system.key])

        def mean(rows: list[list[float]], unit: str, better: str) -> Metric | None:
            return (
                pooled(rows, lambda sums: sums[..., 0] / sums[..., 1], unit, better)
                if is_scored
                else None
            )

        return {
            "targets_found": mean(
                [[len(each.found), each.due] for each in searches], "fraction", "higher"
            ),
            "false_reports": mean(
                [[len(each.false_reports), 1] for each in searches], "count", "lower"
            ),
            "repeated_reports": mean([[each.repeats, 1] for each in searches], "count", "lower"),
            "time_to_find_s": mean(
                [[sum(each.delays_s), len(each.delays_s)] for each in searches], "s", "lower"
            ),
            "sweep_s": bootstrap([each.outcome.time_s for each in episodes], "s", "lower"),
            "success_rate": success_rate(np.equal(ended, "goal") & np.equal(crashes, 0)),
            "error_rate": bootstrap(np.equal(ended, "agent_error"), "fraction", "lower"),
        }

    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        single, fused = f"{system.key}/single", f"{system.key}/fused"
        found = {"map50_single": self.boxes.precision("team", single, worlds)}
        if system.role == "main":
            found["map50_fused"] = self.boxes.precision("team", fused, worlds)
            found["fusion_gain"] = self.boxes.lead("team", fused, single, worlds)
            found |= {
                name: self.share(f"association/{system.key}", *parts, worlds)
                for name, parts in ASSOCIATION.items()
            }
            found |= self._closed_loop(system, worlds)
        return {name: metric for name, metric in found.items() if metric}
