"""How well a vehicle followed a route, from one episode's steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenarios.harness.statistics import Metric, bootstrap, success_rate

INTERVENTION_S = 6.0  # what a person would need to take over, after PilotNet


@dataclass(frozen=True)
class Following:
    succeeded: bool
    errored: bool
    completion: float  # the share of the route covered before the first failure
    deviation_mean_m: float
    deviation_rms_m: float
    deviation_max_m: float
    autonomy: float
    interventions: int
    collisions: int
    speed_mps: float  # along the route
    time_s: float


def score_following(
    steps: dict[str, np.ndarray], ended: str, length_m: float, failures: Sequence[str]
) -> Following:
    along = steps["along_m"]
    deviation = np.abs(steps["offset_m"])
    time_s = steps["time_s"][-1]
    failed = np.flatnonzero(np.isin(steps["event"], failures))
    unaided = along[: failed[0] + 1] if len(failed) else along
    # By distance, so that hovering on the centre line earns nothing.
    covered = np.abs(np.diff(along, prepend=along[0]))
    weights = covered if covered.any() else None
    errored = ended == "agent_error"
    return Following(
        succeeded=ended == "goal" and not len(failed),
        errored=errored,
        completion=float(np.clip(unaided.max() / length_m, 0, 1)),
        deviation_mean_m=float(np.average(deviation, weights=weights)),
        deviation_rms_m=float(np.sqrt(np.average(deviation**2, weights=weights))),
        deviation_max_m=float(deviation.max()),
        autonomy=0.0 if errored else max(1 - INTERVENTION_S * len(failed) / float(time_s), 0.0),
        interventions=len(failed),
        collisions=int(np.count_nonzero(steps["event"] == "collision")),
        speed_mps=float((along[-1] - along[0]) / time_s) if time_s else 0.0,
        time_s=float(time_s),
    )


def following_metrics(episodes: Sequence[Following]) -> dict[str, Metric]:
    """Means over worlds, except that the largest deviation is the largest in any."""

    def each(name: str) -> list[float]:
        return [getattr(episode, name) for episode in episodes]

    return {
        "success_rate": success_rate(each("succeeded")),
        "completion": bootstrap(each("completion"), "fraction", "higher"),
        "deviation_mean_m": bootstrap(each("deviation_mean_m"), "m", "lower"),
        "deviation_rms_m": bootstrap(each("deviation_rms_m"), "m", "lower"),
        "deviation_max_m": bootstrap(each("deviation_max_m"), "m", "lower", np.max),
        "autonomy": bootstrap(each("autonomy"), "fraction", "higher"),
        "interventions": bootstrap(each("interventions"), "count", "lower"),
        "collisions": bootstrap(each("collisions"), "count", "lower"),
        "speed_mps": bootstrap(each("speed_mps"), "m/s", "higher"),
        "error_rate": bootstrap(each("errored"), "fraction", "lower"),
    }
