"""A run's records, scored."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from envs.trail_flight import FAILURES
from envs.worlds.forest import Conditions
from perception.trail.estimates import TURNS
from scenarios.harness.folders import read_json
from scenarios.harness.following import Following, following_metrics, score_following
from scenarios.harness.records import Run, System, read_csv
from scenarios.harness.statistics import Metric, bootstrap

STANDS = ("dense", "sparse")
NEED_WIDTH = ("success_rate", "completion", "autonomy", "interventions")
NEED_ROUTE = ("accuracy", "deviation_mean_m", "deviation_rms_m", "deviation_max_m", "speed_mps")


class Site(Struct, frozen=True):
    """What a report needs to know of one world."""

    length_m: float
    conditions: Conditions | None  # None in a user's scene
    lacks: str | None  # the truth that a scene file does not give: "route" or "width"

    @property
    def unmeasurable(self) -> tuple[str, ...]:
        return {"route": NEED_ROUTE + NEED_WIDTH, "width": NEED_WIDTH}.get(self.lacks or "", ())


def chosen(probabilities: np.ndarray) -> np.ndarray:
    """The likeliest turn, or -1 where the model failed."""
    return np.where(np.isnan(probabilities[..., 0]), -1, probabilities.argmax(axis=-1))


class Scores:
    def __init__(self, run: Run) -> None:
        self.run, self.seeds = run, run.config.seeds
        self.sites: list[Site] = [
            read_json(run.world(seed) / "site.json", Site) for seed in self.seeds
        ]
        self.surveyed = [] if self.sites[0].lacks == "route" else self.seeds
        self.about: dict[str, Any] = read_json(run.world(self.seeds[0]) / "models.json")
        self.flights: dict[str, list[Following]] = {
            system.key: [
                score_following(episode.steps(), episode.outcome.ended, site.length_m, FAILURES)
                for episode, site in zip(run.episodes(system), self.sites, strict=True)
            ]
            for system in run.systems("main", "ablation")
        }

    @cached_property
    def _offline(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        shape = (len(self.seeds), self.run.config.settings["views"])
        truth = np.zeros(shape, int)
        answers = dict[str, np.ndarray]()
        for world, seed in enumerate(self.surveyed):
            rows = read_csv(self.run.world(seed) / "predictions.csv", ["model"])
            views = rows["view"].astype(int)
            shares = np.column_stack([rows[turn] for turn in TURNS])
            truth[world, views] = rows["truth"]
            for name in np.unique(rows["model"]).tolist():
                if name not in answers:
                    answers[name] = np.full((*shape, 3), np.nan)
                answers[name][world, views[rows["model"] == name]] = shares[rows["model"] == name]
        return truth, answers

    @property
    def truth(self) -> np.ndarray:
        """(worlds, views): the turn that each view calls for."""
        return self._offline[0]

    @property
    def answers(self) -> dict[str, np.ndarray]:
        """(worlds, views, 3) probabilities, by a model's key, or `key/input` for one column."""
        return self._offline[1]

    def stand(self, name: str) -> list[int]:
        return [
            index
            for index, each in enumerate(self.sites)
            if each.conditions and each.conditions.stand == name
        ]

    def accuracy(
        self, probabilities: np.ndarray, worlds: Sequence[int] | slice = slice(None)
    ) -> Metric:
        right = chosen(probabilities) == self.truth
        return bootstrap(right.mean(axis=1)[worlds], "fraction", "higher")

    def metrics(self, system: System, worlds: Sequence[int] | None = None) -> dict[str, Metric]:
        """A user's agent gives no turns, so it has no accuracy."""
        worlds = list(range(len(self.seeds))) if worlds is None else worlds
        found = {}
        if system.key in self.answers:
            found["accuracy"] = self.accuracy(self.answers[system.key], worlds)
        if system.key in self.flights:
            found |= following_metrics([self.flights[system.key][world] for world in worlds])
        return {
            name: each for name, each in found.items() if name not in self.sites[0].unmeasurable
        }

    def errors(self) -> list[str]:
        found = []
        offline = [read_json(self.run.world(seed) / "errors.json") for seed in self.surveyed]
        for system in self.run.config.systems:
            episodes = self.run.episodes(system) if system.key in self.flights else []
            if failed := [episode for episode in episodes if episode.outcome.error]:
                where = (failed[0].folder / "traceback.txt").relative_to(self.run.folder).as_posix()
                found.append(
                    f"{system.name} ended {len(failed)} of {len(episodes)} episodes with an error. "
                    f"The first: {failed[0].outcome.error} (see {where})"
                )
            elif messages := [errors[system.key] for errors in offline if system.key in errors]:
                found.append(
                    f"{system.name}, scored offline: {messages[0]} "
                    f"(see worlds/*/traceback-{system.key}.txt)"
                )
        return found
