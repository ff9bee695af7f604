"""The classical baselines: SIFT descriptors, pooled in one of three ways, into a linear SVM."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.special import softmax

from perception.detection.boxes import Detections

POOLINGS = ("vlad", "bow", "fisher")
PATCH_PX, MARGIN = 48, 1.15
GRID = [
    cv2.KeyPoint(float(x), float(y), size, 0)
    for size, step in ((3.0, 6), (6.0, 12))
    for x in range(6, 43, step)
    for y in range(6, 43, step)
]
MOST_PROPOSALS = 20

Arrays = Mapping[str, np.ndarray]


def describe(image: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """(boxes, points, 128), on a grid, since a small aircraft has no keypoints of its own."""
    grey, sift, found = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.SIFT.create(), []
    for box in xyxy:
        side = max(round(MARGIN * (box[2:] - box[:2]).max()), 4)
        patch = cv2.getRectSubPix(grey, (side, side), ((box[:2] + box[2:] - 1) / 2).tolist())
        patch = cv2.resize(
            patch,
            (PATCH_PX, PATCH_PX),
            interpolation=cv2.INTER_AREA if side > PATCH_PX else cv2.INTER_LINEAR,
        )
        found.append(sift.compute(patch, GRID)[1])
    descriptors = np.reshape(found, (-1, len(GRID), 128))
    return np.sqrt(descriptors / descriptors.sum(axis=2, keepdims=True).clip(1))  # RootSIFT


def pooled(descriptors: np.ndarray, pooling: str, book: Arrays) -> np.ndarray:
    """(boxes, features). The book's words are a mixture's means for Fisher vectors."""
    points, words = (descriptors - book["centre"]) @ book["axes"].T, book["words"]
    inverse = 1 / book["variances"]
    distances = (
        points**2 @ inverse.T - 2 * points @ (words * inverse).T + (words**2 * inverse).sum(axis=1)
    )
    if pooling == "fisher":
        shares = softmax(
            np.log(book["weights"]) + (np.log(inverse).sum(axis=1) - distances) / 2, axis=2
        )
    else:
        shares = np.eye(len(words))[distances.argmin(axis=2)]
    counts, shares = shares.sum(axis=1)[..., None], shares.transpose(0, 2, 1)
    parts = [counts] if pooling == "bow" else [(shares @ points - counts * words) * inverse**0.5]
    if pooling == "fisher":
        second = (
            shares @ points**2 - 2 * words * (shares @ points) + counts * words**2
        ) * inverse - counts
        parts = [part / book["weights"][:, None] ** 0.5 for part in (parts[0], second / 2**0.5)]
    features = np.concatenate(parts, axis=2).reshape(len(points), -1)
    features = np.sign(features) * np.abs(features) ** 0.5
    return features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12)


class SiftDetector:
    """Classifies the boxes that a network proposes, and uses none of the network's own scores."""

    def __init__(self, path: Path, propose: Callable[[np.ndarray], Detections]) -> None:
        with np.load(path) as stored:
            self.book, self.propose = dict(stored), propose
        self.about: dict[str, Any] = json.loads(str(self.book["about"]))

    def __call__(self, image: np.ndarray) -> Detections:
        proposed, book = self.propose(image)[:MOST_PROPOSALS], self.book
        if not len(proposed):
            return proposed
        features = pooled(describe(image, proposed.xyxy), self.about["pooling"], book)
        # The last class is the background.
        return Detections(
            proposed.xyxy, softmax(features @ book["slopes"].T + book["offsets"], axis=1)[:, :-1]
        )
