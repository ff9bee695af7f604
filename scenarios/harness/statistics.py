"""95% intervals. Worlds are the independent samples: frames within one are not."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.special import betaincinv

RESAMPLES, WEIGHTED_RESAMPLES = 4000, 1000
RESAMPLES_AT_ONCE = 100  # keeps memory flat in the number of worlds


class Metric(Struct, frozen=True):
    value: float
    low: float | None  # None where one world gives no interval
    high: float | None
    n: int
    unit: Literal["fraction", "m", "m/s", "count", "s", "ms", "px", "ratio"]
    better: Literal["higher", "lower"]


def bootstrap(
    per_world: ArrayLike, unit: Any, better: Any, statistic: Callable[..., Any] = np.mean
) -> Metric:
    values = np.asarray(per_world, float)
    rng = np.random.default_rng(0)
    count, value = len(values), float(statistic(values))
    if count == 1:
        return Metric(value, None, None, 1, unit, better)
    again = [
        statistic(values[rng.integers(count, size=(RESAMPLES_AT_ONCE, count))], axis=1)
        for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
    ]
    low, high = np.nanquantile(again, [0.025, 0.975]).tolist()
    return Metric(value, min(low, value), max(high, value), count, unit, better)


def pooled(
    per_world: ArrayLike, statistic: Callable[[np.ndarray], Any], unit: Any, better: Any
) -> Metric | None:
    """A statistic of the sum of the worlds' counts. It must allow a leading axis, and is NaN where
    it has no value."""
    counts = np.asarray(per_world, float)
    if not counts.any():
        return None

    def of_worlds(which: np.ndarray, axis: int | None = None) -> Any:
        return statistic(counts[which.astype(int)].sum(axis=axis or 0))

    with np.errstate(invalid="ignore", divide="ignore"), warnings.catch_warnings(action="ignore"):
        metric = bootstrap(np.arange(len(counts)), unit, better, of_worlds)
    return None if np.isnan(metric.value) else metric


def weighted(
    statistic: Callable[[np.ndarray], np.ndarray],
    chosen: Sequence[int],
    worlds: int,
    unit: Any = "fraction",
    better: Any = "higher",
) -> Metric | None:
    """For what is no mean over worlds. `statistic` takes rows of a weight for each world."""
    count = len(chosen)
    weights = np.zeros((1 + WEIGHTED_RESAMPLES * (count > 1), worlds))
    weights[:, chosen] = np.random.default_rng(0).multinomial(
        count, [1 / count] * count, len(weights)
    )
    weights[0, chosen] = 1
    with np.errstate(invalid="ignore"):
        value, *again = statistic(weights).tolist()
    if np.isnan(value):
        return None
    if count == 1:
        return Metric(value, None, None, 1, unit, better)
    low, high = np.nanquantile(again, [0.025, 0.975]).tolist()
    return Metric(value, min(low, value), max(high, value), count, unit, better)


def in_points(gap: Any) -> str:
    """A difference between two rates."""
    value, low, high = (
        f"{round(100 * (each or 0), 1) + 0.0:+.1f}" for each in (gap.value, gap.low, gap.high)
    )
    return f"{value} points" + f" ({low} to {high})" * (gap.low is not None)


def success_rate(succeeded: ArrayLike) -> Metric:
    """With Clopper and Pearson's exact interval: 20 of 20 is not certainty."""
    count = np.size(succeeded)
    wins = int(np.count_nonzero(succeeded))
    low = float(betaincinv(wins, count - wins + 1, 0.025)) if wins else 0.0
    high = float(betaincinv(wins + 1, count - wins, 0.975)) if wins < count else 1.0
    return Metric(wins / count, low, high, count, "fraction", "higher")
