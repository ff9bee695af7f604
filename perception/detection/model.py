"""A detector from a network: one that Skyloop trained, an Ultralytics export, or anyone's."""

from collections.abc import Sequence

import cv2
import numpy as np

from perception.detection.boxes import (
    LEAST_CONFIDENCE,
    MOST_CANDIDATES,
    Detections,
    as_detections,
    clipped,
    suppressed,
    voted,
)
from perception.images import resized
from perception.network import Network

SIDE_STEP, LEAST_SIDE, MOST_SIDE = 32, 128, 2048
PADDING = (114, 114, 114)


def framed(image: np.ndarray) -> tuple[np.ndarray, float]:
    """Padded below and to the right to fit a network, and the scale that it was given."""
    scale = min(MOST_SIDE / max(image.shape[:2]), 1.0)
    if scale < 1:
        image = resized(
            image, (max(round(image.shape[1] * scale), 1), max(round(len(image) * scale), 1))
        )
    below, right = (max(-side % SIDE_STEP, LEAST_SIDE - side) for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=PADDING), scale


def from_rows(rows: np.ndarray, scale: float, size: tuple[int, ...]) -> Detections:
    """From a network's (boxes, 4 + classes) edges and scores."""
    likely = rows[
        np.unique(np.flatnonzero(rows[:, 4:] >= LEAST_CONFIDENCE) // (rows.shape[1] - 4))
    ].astype(float)
    likely = likely[np.argsort(-likely[:, 4:].max(axis=1), kind="stable")[:MOST_CANDIDATES]]
    candidates = Detections(clipped(likely[:, :4] / scale, size), likely[:, 4:])
    return voted(suppressed(candidates), candidates)


def letterboxed(image: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, float, np.ndarray]:
    """In the middle of a frame of that size, as Ultralytics has it; with its scale and corner."""
    scale = min(size[0] / image.shape[1], size[1] / len(image))
    width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    sides = top, size[1] - height - top, left, size[0] - width - left
    fitted = cv2.copyMakeBorder(
        cv2.resize(image, (width, height)), *sides, cv2.BORDER_CONSTANT, value=PADDING
    )
    return fitted, scale, np.array([left, top] * 2)


def _foreign(output: np.ndarray, names: Sequence[str]) -> Detections:
    """Columns of a centre, a size and each class's score; or rows of edges, a score and a class."""
    rows = np.asarray(output[0] if output.ndim == 3 else output, float)
    if rows.ndim == 2 and len(rows) == 4 + len(names) and rows.shape[1] > 6:
        rows = rows.T[~(rows[4:].max(axis=0) < LEAST_CONFIDENCE)]
        edges = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
        return as_detections((edges, rows[:, 4:]), names, MOST_CANDIDATES)
    if rows.shape[1:] != (6,):
        raise ValueError(
            f"the output has shape {output.shape}, but a detector of {len(names)} classes gives "
            f"1×{4 + len(names)}×n or 1×n×6. Name the model's classes in model.classes"
        )
    return as_detections(rows[~(np.abs(rows[:, 4]) < LEAST_CONFIDENCE)], names)


class Detector:
    """A class of the model's that is none of ours is dropped."""

    def __init__(self, network: Network, classes: Sequence[str]) -> None:
        self.network = network
        self.about = network.about
        self.names = network.notes.classes or classes
        if self.about and self.about.get("output") != "boxes":
            raise ValueError("this model of Skyloop's is not a detector")
        ours = network.notes.indices_among(classes)
        self.is_ours = (np.arange(len(classes)) if ours is None else ours)[:, None] == np.arange(
            len(classes)
        )

    def __call__(self, image: np.ndarray) -> Detections:
        size, frame = image.shape[1::-1], self.network.notes.size
        if self.about:
            padded, scale = framed(image)
            return from_rows(self.network(padded)[0][0], scale, size)
        fitted, scale, corner = (
            letterboxed(image, frame) if frame else (*framed(image), np.zeros(4))
        )
        found = _foreign(self.network(fitted)[0], self.names)
        scores = (found.scores[:, :, None] * self.is_ours).max(axis=1, initial=0)
        return suppressed(Detections(clipped((found.xyxy - corner) / scale, size), scores))
