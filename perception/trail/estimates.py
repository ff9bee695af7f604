"""What a trail model may return, and how two columns' answers combine."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

TURNS = ("left", "straight", "right")
LINE_M = (2.5, 3.25, 4.0, 5.5)  # how far along the trail the points of a sighted line lie
BINS = 64  # across the image
BIN_CENTRES = (np.arange(BINS) + 0.5) * 2 / BINS - 1
PEAK_BINS = 4  # a peak spreads this far to each side
HALFWAY = math.tan(math.radians(15))  # between two of the three cameras, in a 90° image


@dataclass(frozen=True)
class Estimate:
    turns: np.ndarray  # probabilities of TURNS
    sides: np.ndarray | None = None  # TrailNet's second head: the turn that the offset calls for
    steering: float | None = None  # -1 to 1, positive to the right
    line: np.ndarray | None = None  # where the points at LINE_M show: -1 to 1, left to right
    certainty: np.ndarray | None = None  # of each point
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # each column's own `turns`

    @property
    def label(self) -> str:
        return TURNS[self.turns.argmax()]


def _certain(value: float, limit: float) -> np.ndarray:
    return np.eye(3)[1 + int(value > limit) - int(value < -limit)]


def strongest_peaks(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the mass of each row's peak. At a fork, a plain mean would point at a tree."""
    near = np.abs(np.arange(BINS) - shares.argmax(axis=-1)[..., None]) <= PEAK_BINS
    mass = (shares * near).sum(axis=-1)
    return (shares * near) @ BIN_CENTRES / mass, mass


def from_line(shares: np.ndarray) -> Estimate:
    """From probabilities over BINS, for each point of the line."""
    line, certainty = strongest_peaks(shares.reshape(len(LINE_M), BINS))
    return Estimate(_certain(line[LINE_M.index(4.0)], HALFWAY), line=line, certainty=certainty)


def interpret(output: Any) -> Estimate:
    """Three probabilities; two heads of three; or one steering value."""
    if isinstance(output, Estimate):
        return output
    values = np.asarray(output, float).ravel()
    if len(values) not in (1, 3, 6):
        raise ValueError(
            f"the model returned {len(values)} numbers; return 3 probabilities (left, straight, "
            "right), two heads of 3, or 1 steering value"
        )
    if output is None or not np.isfinite(values).all():
        raise ValueError(f"the model returned {output!r}, where every number must be finite")
    if len(values) == 1:
        steering = float(values.clip(-1, 1)[0])
        return Estimate(_certain(steering, 1 / 3), steering=steering)
    heads = values.reshape(-1, 3)
    if heads.min() < 0 or np.abs(heads.sum(axis=1) - 1).max() > 0.02:
        raise ValueError(
            f"the model returned {values.round(3).tolist()}, which are not probabilities; "
            "if they are logits, apply a softmax"
        )
    return Estimate(heads[0], sides=heads[1] if len(heads) == 2 else None)


def product_fusion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The paper's rule. The largest wins, so the product is left unnormalised."""
    return first * second


def mean_fusion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first + second) / 2
