"""What the scenarios that follow a route share: the record of a site, and its scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec import Struct

from envs.route import Route
from envs.scene_file import read_scene
from perception.images import encode_image
from scenarios.harness.episode import thumbnail
from scenarios.harness.folders import write_json
from scenarios.harness.following import Following, following_metrics, score_following
from scenarios.harness.records import Run, System, write_csv
from scenarios.harness.scores import Scores
from scenarios.harness.statistics import Metric

ROUTE_COLUMNS = ("along_m", "north_m", "east_m", "down_m", "width_m")
NEED_WIDTH = ("success_rate", "completion", "autonomy", "interventions")
NEED_ROUTE = ("deviation_mean_m", "deviation_rms_m", "deviation_max_m", "speed_mps")
LOOP_COLUMNS = {
    "success_rate": "Success",
    "completion": "Completion",
    "deviation_rms_m": "RMS deviation",
}
LOOP_NOTE = (
    "Intervals are 95%, over worlds: exact for success, bootstrap for the rest. An episode "
    "succeeds if it reaches the end with no intervention, and completion is the share covered "
    "before the first. Deviation is weighted by distance, and covers the whole episode."
)


class Site(Struct, frozen=True):
    """What a report needs to know of one world."""

    length_m: float
    conditions: dict[str, Any] | None  # None in a user's scene
    lacks: Literal["route", "width"] | None  # the truth that a scene file does not give


def record_site(run: Run, route: Route, conditions: Any, view: np.ndarray, folder: Path) -> Site:
    has_route = run.is_seeded or bool(run.scene_file and read_scene(run.scene_file).route)
    along = np.linspace(0, route.length_m, int(route.length_m) + 1)
    line = np.column_stack([along, route.point(along), route.width_at(along)]).round(3)
    write_csv(folder / "route.csv", ROUTE_COLUMNS, line.tolist())
    (folder / "view.jpg").write_bytes(encode_image(thumbnail(view)))
    lacks: Any = "route" if not has_route else "width" if np.isinf(route.width[0]) else None
    site = Site(route.length_m, conditions if run.is_seeded else None, lacks)
    write_json(folder / "site.json", site)
    return site


class RouteScores(Scores):
    failures: ClassVar[Sequence[str]]

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.sites: list[Site] = self.in_worlds("site.json", Site)
        self.lacks = self.sites[0].lacks
        self.unmeasurable = {"route": NEED_ROUTE + NEED_WIDTH, "width": NEED_WIDTH}.get(
            self.lacks or "", ()
        )
        self.trips: dict[str, list[Following]] = {
            system.key: [
                score_following(
                    episode.steps(), episode.outcome.ended, site.length_m, self.failures
                )
                for episode, site in zip(run.episodes(system), self.sites, strict=True)
            ]
            for system in run.systems("main", "ablation")
        }

    def measure(self, system: System, worlds: Sequence[int]) -> dict[str, Metric]:
        if system.key not in self.trips:
            return {}
        found = following_metrics([self.trips[system.key][world] for world in worlds])
        return {name: each for name, each in found.items() if name not in self.unmeasurable}

    def worlds_where(self, key: str, value: object) -> list[int]:
        return [
            i
            for i, site in enumerate(self.sites)
            if site.conditions and site.conditions[key] == value
        ]

    def worst_first(self) -> list[int]:
        """The worlds, for the system under test."""
        trips = self.trips[self.tested.key]
        return sorted(
            range(len(trips)), key=lambda w: (trips[w].completion, -trips[w].deviation_rms_m)
        )
