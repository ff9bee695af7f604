"""Boxes, as left, top, right and bottom edges in pixels, and what is known of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from perception.jit import compiled

LEAST_CONFIDENCE, LEAST_SCORE = 0.1, 0.05  # of a network's box, and of a class listed for one
SUPPRESSION_IOU, VOTING_IOU = 0.4, 0.75
MOST_CANDIDATES, MOST_BOXES = 3000, 1000  # in one image, before and after suppression


@dataclass(frozen=True)
class Detections:
    xyxy: np.ndarray  # (n, 4)
    scores: np.ndarray  # (n, classes), each from 0 to 1

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, which: Any) -> "Detections":
        return Detections(self.xyxy[which], self.scores[which])

    @classmethod
    def none(cls, classes: int) -> "Detections":
        return cls(np.empty((0, 4)), np.empty((0, classes)))

    @classmethod
    def of_labels(
        cls, xyxy: np.ndarray, scores: np.ndarray, labels: np.ndarray, classes: int
    ) -> "Detections":
        return cls(xyxy, np.eye(classes)[labels] * scores[:, None])

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        return cls(
            np.vstack([each.xyxy for each in parts]), np.vstack([each.scores for each in parts])
        )

    @property
    def labels(self) -> np.ndarray:
        return self.scores.argmax(axis=1)

    @property
    def confidence(self) -> np.ndarray:
        return self.scores.max(axis=1)

    @property
    def masses(self) -> np.ndarray:
        """(n, classes + 1). What the classes leave goes to the whole frame."""
        shares = self.scores / np.maximum(self.scores.sum(axis=1, keepdims=True), 1)
        return np.column_stack([shares, (1 - shares.sum(axis=1)).clip(0)])

    def described(self, classes: Sequence[str]) -> list[dict[str, Any]]:
        rows = zip(
            self.xyxy.round(1).tolist(), self.labels, self.confidence.round(4).tolist(), strict=True
        )
        return [
            {"label": classes[label], "score": score, "xyxy": box} for box, label, score in rows
        ]

    def listed(self, least: float = LEAST_SCORE) -> np.ndarray:
        """Rows of a box, a score and a class: one for each class that a box may be."""
        box, label = np.nonzero(self.scores >= least)
        return np.column_stack([self.xyxy[box], self.scores[box, label], label])


@dataclass(frozen=True)
class Labels:
    """The truth about one image."""

    xyxy: np.ndarray  # (n, 4)
    labels: np.ndarray  # (n,)
    is_ignored: np.ndarray  # (n,): neither a miss nor, when detected, a false alarm
    identity: np.ndarray | None = None  # (n,), the same for one object in every image


def corners(xyxy: np.ndarray) -> np.ndarray:
    """(n, 4, 2), clockwise in the image."""
    return xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def clipped(xyxy: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return xyxy.clip(0, [*size, *size])


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


@compiled
def _overlap(a: np.ndarray, i: int, b: np.ndarray, j: int, over_first: bool) -> float:
    width = min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0])
    height = min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1])
    if width <= 0 or height <= 0:
        return 0.0
    own = (a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1])
    other = (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1])
    return float(width * height / (own if over_first else own + other - width * height))


@compiled
def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m)."""
    table = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            table[i, j] = _overlap(first, i, second, j, False)
    return table


@compiled
def _survivors(xyxy: np.ndarray, limit: float, most: int) -> np.ndarray:
    kept, count = np.empty(min(len(xyxy), most), np.int64), 0
    for index in range(len(xyxy)):
        is_new = count < most
        for other in kept[:count]:
            is_new = is_new and _overlap(xyxy, index, xyxy, other, False) <= limit
        if is_new:
            kept[count] = index
            count += 1
    return kept[:count]


@compiled
def match_in_order(
    found: np.ndarray,
    labels: np.ndarray,
    truth: np.ndarray,
    true_labels: np.ndarray,
    is_ignored: np.ndarray,
    is_crowd: np.ndarray,
    least_iou: float,
) -> np.ndarray:
    """COCO's greedy rule, for boxes in falling order of score: each one's truth, or -1."""
    matches, is_taken = np.full(len(found), -1), np.zeros(len(truth), np.bool_)
    for i in range(len(found)):
        for among_ignored in (False, True):
            best = least_iou
            for j in range(len(truth)):
                if (
                    labels[i] == true_labels[j]
                    and is_ignored[j] == among_ignored
                    and not is_taken[j]
                ):
                    overlap = _overlap(found, i, truth, j, is_crowd[j])
                    if overlap >= best:
                        best, matches[i] = overlap, j
            if matches[i] >= 0:
                is_taken[matches[i]] = not is_crowd[matches[i]]
                break
    return matches


def suppressed(candidates: Detections, limit: float = SUPPRESSION_IOU) -> Detections:
    """Whatever its class, a box gives way to a surer one on it, which keeps all its scores."""
    confidence = candidates.confidence
    order = np.flatnonzero((confidence >= LEAST_CONFIDENCE) & (areas(candidates.xyxy) > 0))
    order = order[np.argsort(-confidence[order], kind="stable")[:MOST_CANDIDATES]]
    return candidates[order[_survivors(candidates.xyxy[order].astype(float), limit, MOST_BOXES)]]


def voted(kept: Detections, candidates: Detections) -> Detections:
    """Each box becomes the mean of those that nearly match it, which is steadier than any one."""
    weights = (iou(kept.xyxy, candidates.xyxy) > VOTING_IOU) * candidates.confidence**2
    total = weights.sum(axis=1, keepdims=True)
    return Detections(
        np.where(total > 0, weights @ candidates.xyxy / total.clip(1e-12), kept.xyxy), kept.scores
    )


def _parts(output: Any) -> tuple[Any, Any, Any]:
    """Boxes, scores and classes. The classes are None where there is a score for each."""
    if isinstance(output, list) and len(output) == 1 and isinstance(output[0], Mapping):
        output = output[0]  # as torchvision's detectors give it
    if isinstance(output, Mapping):
        return output["boxes"], output["scores"], output.get("labels")
    if isinstance(output, tuple) and len(output) in (2, 3) and np.shape(output[0]) != (6,):
        return output[0], output[1], output[2] if len(output) == 3 else None
    rows = np.asarray(output, float)
    rows = rows.reshape(0, 6) if not rows.size else rows[0] if rows.shape[:-2] == (1,) else rows
    if rows.ndim != 2 or rows.shape[1] != 6:
        raise ValueError(
            f"the output has shape {rows.shape}, but detections are rows of left, top, right, "
            "bottom, score and class; or a pair of n×4 boxes and n×classes scores"
        )
    return rows[:, :4], rows[:, 4], rows[:, 5]


def as_detections(output: Any, classes: Sequence[str], most: int = MOST_BOXES) -> Detections:
    """From whatever a model returns."""
    if isinstance(output, Detections):
        output = output.xyxy, output.scores
    boxes, given, labels = _parts(output)
    xyxy, scores = np.asarray(boxes, float).reshape(-1, 4), np.asarray(given, float)
    if not len(xyxy):
        return Detections.none(len(classes))
    if not (np.isfinite(xyxy).all() and np.isfinite(scores).all()):
        raise ValueError("the detections hold NaN or infinity")
    if scores.min() < 0 or scores.max() > 1:
        raise ValueError(
            f"scores run from {scores.min():.3g} to {scores.max():.3g}, not 0 to 1: are they"
            " logits?"
        )
    if (xyxy[:, 2:] < xyxy[:, :2]).any():
        raise ValueError(
            "a box ends before it starts: boxes are left, top, right and bottom, not widths and"
            " heights"
        )
    if scores.shape != ((len(xyxy), len(classes)) if labels is None else (len(xyxy),)):
        raise ValueError(
            f"{len(xyxy)} boxes of {len(classes)} classes cannot have scores of shape"
            f" {scores.shape}"
        )
    if labels is not None:
        if (wrong := np.setdiff1d(labels, np.arange(len(classes)))).size:
            raise ValueError(
                f"a box has class {wrong[0]}, but they count from 0 through: {', '.join(classes)}"
            )
        scores = Detections.of_labels(
            xyxy, scores, np.asarray(labels).astype(int), len(classes)
        ).scores
    return Detections(xyxy, scores)[np.argsort(-scores.max(axis=1), kind="stable")[:most]]
