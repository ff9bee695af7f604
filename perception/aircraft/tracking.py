"""Where a tanker is, from its box; and a Kalman filter that keeps hold of it."""

import numpy as np

from perception.camera import PosedCamera
from perception.detection.boxes import Detections

TANKER = 0
# Chosen on training seeds.
DIAGONAL_M = 3.35  # of its box, from behind, however it is rolled
RANGE_SHARE, BEARING_SHARE = 0.06, 0.012  # the spread of one sighting, as shares of its range
ACCELERATION_MPS2, GATE = 2.0, 20.0
SURE, FAINT = 0.5, 0.1
LOST_S = 2.5


def offsets_of(found: Detections, camera: PosedCamera) -> np.ndarray:
    """(n, 3), from the camera, if each box were a tanker's."""
    rays = camera.rays((found.xyxy[:, :2] + found.xyxy[:, 2:] - 1) / 2)
    sizes = np.linalg.norm(
        (found.xyxy[:, 2:] - found.xyxy[:, :2]) / camera.lens.matrix.diagonal()[:2], axis=1
    )
    return rays * DIAGONAL_M / sizes.clip(1e-6)[:, None]


def surest_tanker(found: Detections, least: float = SURE) -> int | None:
    scores = found.scores[:, TANKER] * (found.labels == TANKER)
    return int(scores.argmax()) if scores.max(initial=0) >= least else None


def _spread(offset: np.ndarray) -> np.ndarray:
    return RANGE_SHARE**2 * np.outer(offset, offset) + BEARING_SHARE**2 * (
        offset @ offset
    ) * np.eye(3)


class LeaderTrack:
    """The state is the tanker's offset from us, and its own velocity."""

    def __init__(self, offset: np.ndarray, velocity: np.ndarray) -> None:
        self.state, self.unseen_s = np.concatenate([offset, velocity]), 0.0
        self.covariance = np.diag([0, 0, 0, 4, 4, 1.0])
        self.covariance[:3, :3] = _spread(offset)

    @property
    def is_lost(self) -> bool:
        return self.unseen_s > LOST_S

    def coast(self, own_velocity: np.ndarray, seconds: float) -> None:
        step = np.kron([[1, seconds], [0, 1]], np.eye(3))
        push = np.kron([[seconds**2 / 2], [seconds]], np.diag([1, 1, 0.5]))
        self.state = step @ self.state - np.append(own_velocity * seconds, [0, 0, 0])
        self.covariance = step @ self.covariance @ step.T + push @ push.T * ACCELERATION_MPS2**2
        self.unseen_s += seconds

    def correct(self, found: Detections, camera: PosedCamera) -> int | None:
        """Takes the box that best fits where and how large the tanker should be, whatever class it
        leans to. Returns which."""
        gaps = offsets_of(found, camera) - self.state[:3]
        spread = self.covariance[:3, :3] + _spread(self.state[:3])
        distances = (gaps @ np.linalg.inv(spread) * gaps).sum(axis=1)
        costs = distances - 4 * np.log(found.scores[:, TANKER] + 0.05 * found.confidence + 1e-9)
        costs[(distances > GATE) | (found.confidence < FAINT)] = np.inf
        if not costs.min(initial=np.inf) < GATE + 4:
            return None
        chosen, gain = int(costs.argmin()), np.linalg.solve(spread, self.covariance[:3]).T
        self.state = self.state + gain @ gaps[chosen]
        self.covariance = self.covariance - gain @ spread @ gain.T
        self.unseen_s = 0.0
        return chosen
