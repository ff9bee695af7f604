"""Where a tanker is, from its box; and a Kalman filter that keeps hold of it."""

import numpy as np

from perception.aircraft.wingspan import span_px
from perception.camera import PosedCamera
from perception.detection.boxes import Detections

TANKER = 0
# Chosen on training seeds.
DIAGONAL_M = 3.16  # of its box, from behind, however it is rolled
SPAN_M = 3.28
# The spread of one sighting, as shares of its range: by its box, by its span, and across the view.
BOX_SHARE, SPAN_SHARE, BEARING_SHARE = 0.2, 0.05, 0.025
# A span counts within these shares of the one expected. Wings that fade only ever shorten it.
SHORTEST, LONGEST = 0.9, 1.3
SETTLING_S = 3.0  # its speed goes back to the usual over about this long
ACCELERATION_MPS2, GATE = 1.6, 20.0
FAINT = 0.1
LOST_S = 2.5


def offsets_of(found: Detections, camera: PosedCamera) -> np.ndarray:
    """(n, 3), from the camera, if each box were a tanker's."""
    rays = camera.rays((found.xyxy[:, :2] + found.xyxy[:, 2:] - 1) / 2)
    sizes = np.linalg.norm(
        (found.xyxy[:, 2:] - found.xyxy[:, :2]) / camera.lens.matrix.diagonal()[:2], axis=1
    )
    return rays * DIAGONAL_M / sizes.clip(1e-6)[:, None]


def surest_tanker(found: Detections, least: float) -> int | None:
    scores = found.scores[:, TANKER] * (found.labels == TANKER)
    return int(scores.argmax()) if scores.max(initial=0) >= least else None


def _spread(offset: np.ndarray, range_share: float) -> np.ndarray:
    across = BEARING_SHARE**2 * (offset @ offset) * np.eye(3)
    return range_share**2 * np.outer(offset, offset) + across


class LeaderTrack:
    """The state is the tanker's offset from us, and its own velocity."""

    def __init__(self, offset: np.ndarray, velocity: np.ndarray) -> None:
        self.state, self.unseen_s = np.concatenate([offset, velocity]), 0.0
        self.usual_mps = float(np.linalg.norm(velocity))
        self.covariance = np.diag([0, 0, 0, 4, 4, 1.0])
        self.covariance[:3, :3] = _spread(offset, BOX_SHARE)

    @property
    def is_lost(self) -> bool:
        return self.unseen_s > LOST_S

    def coast(self, own_velocity: np.ndarray, seconds: float) -> None:
        step = np.kron([[1, seconds], [0, 1]], np.eye(3))
        push = np.kron([[seconds**2 / 2], [seconds]], np.diag([1, 1, 0.5]))
        along = np.append(self.state[3:5], 0) / max(float(np.hypot(*self.state[3:5])), 1e-9)
        settled = -np.expm1(-seconds / SETTLING_S)
        step[3:, 3:] -= settled * np.outer(along, along)
        self.state = step @ self.state + np.append(
            -own_velocity * seconds, settled * self.usual_mps * along
        )
        self.covariance = step @ self.covariance @ step.T + push @ push.T * ACCELERATION_MPS2**2
        self.unseen_s += seconds

    def _choose(self, found: Detections, offsets: np.ndarray) -> int | None:
        """The box that best fits where and how large it should be, whatever class that leans to."""
        gaps = offsets - self.state[:3]
        spread = self.covariance[:3, :3] + _spread(self.state[:3], BOX_SHARE)
        distances = (gaps @ np.linalg.inv(spread) * gaps).sum(axis=1)
        costs = distances - 4 * np.log(found.scores[:, TANKER] + 0.05 * found.confidence + 1e-9)
        costs[(distances > GATE) | (found.confidence < FAINT)] = np.inf
        return int(costs.argmin()) if costs.min(initial=np.inf) < GATE + 4 else None

    def correct(self, found: Detections, camera: PosedCamera, image: np.ndarray) -> int | None:
        """Returns the box that it took. The range is from the wingspan, where that can be made
        out."""
        offsets = offsets_of(found, camera)
        if (chosen := self._choose(found, offsets)) is None:
            return None
        offset, share, ahead = offsets[chosen], BOX_SHARE, camera.pose[:, 0]
        px_at_a_metre = SPAN_M * camera.lens.matrix[0, 0]
        expected_px = px_at_a_metre / max(self.state[:3] @ ahead, 1.0)
        span = span_px(image, found.xyxy[chosen].reshape(2, 2).mean(axis=0), expected_px)
        if span and SHORTEST < span / expected_px < LONGEST:
            offset, share = offset / (offset @ ahead) * px_at_a_metre / span, SPAN_SHARE
        spread = self.covariance[:3, :3] + _spread(self.state[:3], share)
        gain = np.linalg.solve(spread, self.covariance[:3]).T
        self.state = self.state + gain @ (offset - self.state[:3])
        self.covariance = self.covariance - gain @ spread @ gain.T
        self.unseen_s = 0.0
        return chosen
