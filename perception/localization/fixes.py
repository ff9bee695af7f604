"""Where one camera is, from the landmarks in one image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception.camera import Lens, PosedCamera
from perception.detection.boxes import Detections

LEAST_DIP = np.sin(np.radians(10))  # a ray nearer the horizon than this gives no fix
SURE = 0.5
EDGE_PX = 2.0  # an edge this near the frame's may be only where the frame ends
ATTITUDE_RAD, HEIGHT_M = np.radians(0.2), 0.1
# Chosen on training seeds: how far off a box's middle is, in pixels and as a share of its size.
BOX_PX, BOX_SHARE = 0.7, 0.012

# What each kind of landmark looks like from the side, roughly: its sides (0 is round), and its
# outer corners, as shares of its height and of its half width.
OUTLINES: Sequence[tuple[int, Sequence[tuple[float, float]]]] = (
    (0, ((0, 1), (0.08, 1), (0.82, 0.7), (1, 0))),
    (0, ((0, 0.4), (0.7, 1), (0.88, 1), (0.96, 0.45), (1, 0))),
    (4, ((0, 1), (0.74, 1), (1, 0))),
    (0, ((0, 1), (0.42, 1), (0.65, 0.78), (0.85, 0.58), (0.96, 0.3), (1, 0))),
    (4, ((0, 0.7), (0.24, 1), (0.5, 0.78), (0.74, 0.55), (1, 0))),
    (0, ((0, 0.95), (0.55, 1), (0.64, 1), (1, 0))),
    (4, ((0, 1), (0.06, 1), (1, 0))),
    (0, ((0, 1), (0.28, 1), (0.72, 0.4), (1, 0))),
    (4, ((0, 1), (0.08, 1), (0.9, 0.27), (1, 0))),
    (8, ((0, 1), (0.15, 1), (0.9, 0.42), (1, 0))),
)


@dataclass(frozen=True)
class Sighting:
    """One image's boxes, with all else that is known at that instant."""

    found: Detections
    lens: Lens
    rotation: np.ndarray  # from the camera's forward, right and down to NED
    down_m: float  # of the camera
    landmarks: np.ndarray  # (classes, 6): the map's centres and sizes; a size of 0 if it is absent

    def usable(self, least: float = SURE) -> Detections:
        """Those of landmarks on the map, that lie wholly in the frame, surest first."""
        found = self.found[np.argsort(-self.found.confidence, kind="stable")]
        is_whole = (found.xyxy[:, :2] > EDGE_PX) & (
            found.xyxy[:, 2:] < np.subtract(self.lens.size, EDGE_PX)
        )
        return found[
            is_whole.all(axis=1)
            & (found.confidence >= least)
            & (self.landmarks[found.labels, 3] > 0)
        ]

    def camera_at(self, place: np.ndarray) -> PosedCamera:
        return PosedCamera(self.lens, np.column_stack([self.rotation, [*place, self.down_m]]))

    def resect(self, pixel: np.ndarray, point: np.ndarray) -> np.ndarray | None:
        """North and east of the camera that sees a known point at a pixel."""
        ray, drop = self.camera_at(np.zeros(2)).rays(pixel), point[2] - self.down_m
        if not (ray[2] > LEAST_DIP * np.linalg.norm(ray) and drop > 0):
            return None
        return point[:2] - ray[:2] * drop / ray[2]


def middle_of(xyxy: np.ndarray) -> np.ndarray:
    """As a pixel's coordinates, which are half a pixel less than an edge's."""
    return (xyxy[:2] + xyxy[2:] - 1) / 2


def centre_fix(sighting: Sighting) -> np.ndarray | None:
    """The paper's method: the middle of the surest box is taken to show its landmark's centre."""
    found = sighting.usable()
    fixes = (
        sighting.resect(middle_of(box), sighting.landmarks[label, :3])
        for box, label in zip(found.xyxy, found.labels, strict=True)
    )
    return next((fix for fix in fixes if fix is not None), None)


def outline_points(label: int, landmark: np.ndarray) -> np.ndarray:
    sides, corners = OUTLINES[label]
    turns = (np.arange(sides or 16) + 0.5) * 2 * np.pi / (sides or 16)
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    points = [
        np.column_stack([radius * ring / np.abs(ring).max() / 2, np.full(len(ring), 0.5 - height)])
        for height, radius in corners
    ]
    return landmark[:3] + np.vstack(points) * landmark[3:]


@dataclass(frozen=True)
class Fix:
    label: int
    place: np.ndarray  # north and east
    noise: np.ndarray  # (2, 2): the covariance of what changes from frame to frame
    bias: np.ndarray  # (2, 2): and of what stays while the view does


def _outline_fix(sighting: Sighting, box: np.ndarray, label: int) -> Fix | None:
    landmark, aim = sighting.landmarks[label], middle_of(box)
    points, place = outline_points(label, landmark), sighting.resect(aim, landmark[:3])
    for _ in range(3):  # from here, where would its box's middle lie beside its centre?
        if place is None:
            return None
        pixels = sighting.camera_at(place).to_pixels(np.vstack([landmark[:3], points]))
        low, high = pixels[1:].min(axis=0), pixels[1:].max(axis=0)
        aim = middle_of(box) + pixels[0] - (low + high) / 2
        place = sighting.resect(aim, landmark[:3])
    size = box[2:] - box[:2]
    misfit = np.abs(size - (high - low))
    moved = [sighting.resect(aim + step, landmark[:3]) for step in np.eye(2)]
    if place is None or moved[0] is None or moved[1] is None or not (misfit < 3 + 0.3 * size).all():
        return None  # a box of the wrong size is of something else, or of a part
    by_pixel, offset = np.column_stack([moved[0] - place, moved[1] - place]), place - landmark[:2]
    focal, drop = sighting.lens.matrix[0, 0], landmark[2] - sighting.down_m
    noise = (
        by_pixel @ by_pixel.T * ((focal * ATTITUDE_RAD) ** 2 + BOX_PX**2)
        + np.outer(offset, offset) * (HEIGHT_M / drop) ** 2
    )
    return Fix(
        label,
        place,
        noise,
        by_pixel * (BOX_PX**2 + (BOX_SHARE * size) ** 2 + (misfit / 4) ** 2) @ by_pixel.T,
    )


def outline_fixes(sighting: Sighting) -> list[Fix]:
    """Ours: a fix from each landmark, allowing for its height and its shape."""
    found = sighting.usable()
    fixes = (
        _outline_fix(sighting, box, label)
        for box, label in zip(found.xyxy, found.labels.tolist(), strict=True)
    )
    return [fix for fix in fixes if fix]
