"""Combine evidence about a target's class.

Masses are arrays of (..., sources, classes + 1): a column for each class, and a last one for the
whole frame, which stands for "any of them". Each rule returns (..., classes + 1).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from perception.jit import compiled

CONFLICT_LIMIT = 0.45  # past this distance, the switch leaves Dempster's rule
TOLERANCE = 1e-4  # of a source's sum
MOST_SOURCES = 256
MOST_PRODUCTS, SAMPLES = 2**18, 2**15  # past the first, conflict is shared out from a sample

Rule = Callable[[ArrayLike], np.ndarray]


def _checked(given: ArrayLike) -> np.ndarray:
    masses = np.asarray(given, float)
    if masses.ndim < 2 or not 1 <= masses.shape[-2] <= MOST_SOURCES or masses.shape[-1] < 2:
        raise ValueError(
            f"masses have shape {masses.shape}, not (..., sources, classes + 1) with 1 to "
            f"{MOST_SOURCES} sources"
        )
    if not masses.min(initial=0) >= 0:
        raise ValueError(f"a mass is {masses.min():g}, but none may be negative or NaN")
    sums = masses @ np.ones(masses.shape[-1])
    if np.abs(sums - 1).max(initial=0) > TOLERANCE:
        raise ValueError(
            f"a source's masses sum to {sums.flat[np.abs(sums - 1).argmax()]:g}, not 1; "
            "give what is left to the last column, the whole frame"
        )
    return masses / sums[..., None]


def _agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The products that do not conflict."""
    agreed = first * (second + second[..., -1:]) + first[..., -1:] * second
    agreed[..., -1] = first[..., -1] * second[..., -1]
    return agreed


def dempster(masses: ArrayLike) -> np.ndarray:
    """Conflict is discarded. Total conflict leaves nothing known: all goes to the whole frame."""
    sources = np.moveaxis(_checked(masses), -2, 0)
    fused = sources[0].copy()
    for source in sources[1:]:
        fused = _agreement(fused, source)
        total = fused @ np.ones((fused.shape[-1], 1))
        fused /= np.where(total, total, 1)
    fused[..., -1] += ~fused.any(axis=-1)
    return fused


@compiled
def _share_out(
    masses: np.ndarray,
    choice: np.ndarray,
    weight: float,
    by_sum: bool,
    claims: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Returns one conflicting product to the sets that are in it."""
    frame, first, is_conflict = len(claims) - 1, -1, False
    for chosen in choice:
        if chosen != frame:
            is_conflict |= first >= 0 and chosen != first
            first = chosen
    if is_conflict:
        claims[:] = 0
        for source, chosen in enumerate(choice):
            mass = masses[source, chosen]
            claims[chosen] = (
                claims[chosen] + mass if by_sum or not claims[chosen] else claims[chosen] * mass
            )
        scale = weight / max(claims.sum(), 1e-300)
        for each in range(len(claims)):
            shares[each] += claims[each] * scale


@compiled
def _conflict_shares(batch: np.ndarray, by_sum: bool, draws: np.ndarray) -> np.ndarray:
    """From every product of the sources' masses or, given `draws`, from a sample of them."""
    count, sources, sets = batch.shape
    shares, claims, choice = np.zeros((count, sets)), np.empty(sets), np.zeros(sources, np.int64)
    for item in range(count):
        masses = batch[item]
        for number in range(len(draws) or sets**sources):
            weight, rest = 1.0, number
            for source in range(sources):
                if len(draws):
                    chosen, below = 0, masses[source, 0]
                    while below <= draws[number, source] and chosen < sets - 1:
                        chosen += 1
                        below += masses[source, chosen]
                else:
                    rest, chosen = divmod(rest, sets)
                    weight *= masses[source, chosen]
                choice[source] = chosen
            if weight:
                _share_out(masses, choice, weight, by_sum, claims, shares[item])
    return shares


@cache
def _draws(sources: int) -> np.ndarray:
    from scipy.stats import qmc  # slow to import, and seldom needed

    return qmc.Sobol(sources, seed=0).random(SAMPLES)


def _redistributed(given: ArrayLike, by_sum: bool) -> np.ndarray:
    masses = _checked(given)
    sources, sets = masses.shape[-2:]
    batch = np.ascontiguousarray(masses).reshape(-1, sources, sets)
    agreed = batch[:, 0]
    for source in range(1, sources):
        agreed = _agreement(agreed, batch[:, source])
    draws = _draws(sources) if sets**sources > MOST_PRODUCTS else np.empty((0, sources))
    shares = _conflict_shares(batch, by_sum, draws)
    shares = np.where(shares.any(axis=1, keepdims=True), shares, agreed)  # a sample may hold none
    conflict = (1 - agreed.sum(axis=1, keepdims=True)).clip(0)
    fused = agreed + conflict * shares / shares.sum(axis=1, keepdims=True)
    return fused.reshape(*masses.shape[:-2], sets)


def pcr5(masses: ArrayLike) -> np.ndarray:
    """Each conflicting product goes back to its sets, by the product of their masses."""
    return _redistributed(masses, by_sum=False)


def pcr6(masses: ArrayLike) -> np.ndarray:
    """As PCR5, but by the sum of each set's masses. For two sources they are the same."""
    return _redistributed(masses, by_sum=True)


def jousselme(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The distance, from 0 to 1, between two (..., classes + 1) arrays of masses."""
    return conflict(np.stack(np.broadcast_arrays(first, second), axis=-2))


def conflict(masses: ArrayLike) -> np.ndarray:
    """(...,): the largest Jousselme distance between any two sources."""
    checked = _checked(masses)
    first, second = np.triu_indices(checked.shape[-2], 1)
    gaps = checked[..., first, :] - checked[..., second, :]
    # A class has a Jaccard index of 1 / classes with the whole frame, and the gaps sum to 0.
    squares = (gaps**2).sum(axis=-1) - 2 * gaps[..., -1] ** 2 / (checked.shape[-1] - 1)
    return np.sqrt(squares.max(axis=-1, initial=0) / 2)


def switched(masses: ArrayLike, limit: float = CONFLICT_LIMIT) -> np.ndarray:
    """Dempster's rule where the sources roughly agree, and PCR5 where they do not."""
    fused, is_strong = dempster(masses), conflict(masses) > limit
    fused[is_strong] = pcr5(np.asarray(masses)[is_strong])
    return fused
