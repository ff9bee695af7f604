"""What a trail model may return, and how two columns' answers combine."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

TURNS = ("left", "straight", "right")
HALFWAY = math.radians(15)  # between two of the three cameras


@dataclass(frozen=True)
class Estimate:
    turns: np.ndarray  # probabilities of TURNS
    sides: np.ndarray | None = None  # TrailNet's second head: the turn that the offset calls for
    steering: float | None = None  # -1 to 1, positive to the right
    pose: np.ndarray | None = None  # offset, heading and bearing, as in `TrailSet.poses`
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # each column's own `turns`

    @property
    def label(self) -> str:
        return TURNS[self.turns.argmax()]


def _certain(value: float, limit: float) -> np.ndarray:
    return np.eye(3)[1 + int(value > limit) - int(value < -limit)]


def from_pose(pose: np.ndarray) -> Estimate:
    return Estimate(_certain(pose[2], HALFWAY), pose=pose)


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
