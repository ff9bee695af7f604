"""Correct a view's noisy pose from the targets in it, with no image features."""

from dataclasses import dataclass

import numpy as np

MOST_GUESSES = 48
AGREEMENT_M = 0.45
TWIST = 0.02  # the spread of a view's error in scale, and in turn


@dataclass(frozen=True)
class Correction:
    """A similarity on the ground, where points are complex numbers."""

    pivot: complex = 0
    shift: complex = 0
    twist: complex = 0
    support: float = 0.0  # the weight of the matches that agree with it

    def apply(self, points: np.ndarray) -> np.ndarray:
        return self._moved(points, self.shift, self.twist)

    def undo(self, points: np.ndarray) -> np.ndarray:
        return self._moved(points, -self.shift / (1 + self.twist), 1 / (1 + self.twist) - 1)

    def _moved(self, points: np.ndarray, shift: complex, twist: complex) -> np.ndarray:
        places = as_complex(points)
        places = places + shift + twist * (places - self.pivot)
        return np.stack([places.real, places.imag], axis=-1)


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def align(places: np.ndarray, gaps: np.ndarray, weights: np.ndarray, spread_m: float) -> Correction:
    """Each possible match votes with its gap. `spread_m` is the pose's likely error."""
    if not len(gaps):
        return Correction()
    at, votes = as_complex(places), as_complex(gaps)
    prior = np.abs(votes) ** 2 / (2 * spread_m**2)
    guesses = np.argsort(-weights * np.exp(-prior / 4), kind="stable")[:MOST_GUESSES]
    support = np.exp(-(np.abs(votes[guesses, None] - votes) ** 2) / (2 * AGREEMENT_M**2)) @ weights
    merits = support - 0.15 * prior[guesses]
    if merits.max() <= 0:
        return Correction()
    pivot, fitted = at.mean(), votes[guesses[merits.argmax()]]
    terms = np.column_stack([np.ones(len(at)), at - pivot])
    stiffness = np.diag((AGREEMENT_M / 3 / np.array([spread_m, TWIST])) ** 2)
    for _ in range(3):
        trust = weights * np.exp(-(np.abs(votes - fitted) ** 2) / (2 * AGREEMENT_M**2))
        weighted = terms.conj().T * trust
        shift, twist = np.linalg.solve(weighted @ terms + stiffness, weighted @ votes)
        fitted = terms @ [shift, twist]
    return Correction(pivot, shift, twist, float(trust.sum()))
