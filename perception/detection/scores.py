"""Average precision by COCO's rules.

COCO evaluators give one figure for a whole set. An interval over worlds needs it again for hundreds
of resamples, so boxes are matched once here, and then counted with any weights.
"""

from collections.abc import Sequence

import numpy as np

from perception.detection.boxes import Labels, areas, match_in_order
from perception.jit import compiled

RECALLS = np.linspace(0, 1, 101)
IOUS = np.linspace(0.5, 0.95, 10)
MOST_PER_CLASS = 100  # in one image
SIZES = {
    "all": (0, np.inf),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, np.inf),
}


@compiled
def _precisions(
    is_right: np.ndarray, groups: np.ndarray, truths: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """One class's AP for each row of weights. NaN where it has no truth."""
    found = np.full(len(weights), np.nan)
    for row in range(len(weights)):
        total = (weights[row] * truths).sum()
        if total:
            best, right, seen, level = np.zeros(len(RECALLS)), 0.0, 0.0, 0
            for index in range(len(is_right)):
                weight = weights[row, groups[index]]
                seen += weight
                if is_right[index] and weight:
                    right += weight
                    while level + 1 < len(RECALLS) and RECALLS[level + 1] <= right / total:
                        level += 1
                    best[level] = max(best[level], right / seen)
            for level in range(len(RECALLS) - 2, -1, -1):
                best[level] = max(best[level], best[level + 1])
            found[row] = best.mean()
    return found


def _surest(rows: np.ndarray) -> np.ndarray:
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    if len(rows) <= MOST_PER_CLASS:
        return rows
    rank = np.empty(len(rows), int)
    for label in np.unique(rows[:, 5]):
        rank[rows[:, 5] == label] = np.arange((rows[:, 5] == label).sum())
    return rows[rank < MOST_PER_CLASS]


class Ranking:
    """Detections marked right or wrong at one IoU, surest first."""

    def __init__(
        self,
        found: Sequence[np.ndarray],
        truth: Sequence[Labels],
        groups: Sequence[int] | np.ndarray,
        classes: int,
        least_iou: float = 0.5,
        size: str = "all",
        group_count: int = 1,
    ) -> None:
        """`found` has each image's `Detections.listed`. `groups` count from 0."""
        low, high = SIZES[size]
        self.truths = np.zeros((classes, max(max(groups, default=0) + 1, group_count)))
        marked = [np.empty((0, 4))]
        for rows, labels, group in zip(map(_surest, found), truth, groups, strict=True):
            true_boxes, boxes = labels.xyxy.astype(float), np.ascontiguousarray(rows[:, :4], float)
            is_ignored = labels.is_ignored | (areas(true_boxes) < low) | (areas(true_boxes) > high)
            np.add.at(self.truths[:, group], labels.labels[~is_ignored], 1)
            match = match_in_order(
                boxes,
                rows[:, 5].astype(int),
                true_boxes,
                labels.labels.astype(int),
                is_ignored,
                labels.is_ignored,
                least_iou,
            )
            counts = np.where(
                match >= 0,
                ~np.append(is_ignored, True)[match],
                (areas(boxes) >= low) & (areas(boxes) <= high),
            )
            marked.append(
                np.column_stack([rows[:, 4:6], match >= 0, np.full(len(rows), group)])[counts]
            )
        every = np.vstack(marked)
        every = every[np.argsort(-every[:, 0], kind="stable")]
        self._scores, self._are_right = every[:, 0], every[:, 2] > 0
        self._marks = [
            (own[:, 2] > 0, own[:, 3].astype(int))
            for own in (every[every[:, 1] == k] for k in range(classes))
        ]

    def operating_point(self, least_score: float) -> tuple[float, float]:
        """Precision and recall, over all classes together."""
        kept = self._are_right[self._scores >= least_score]
        return float(kept.sum() / max(len(kept), 1)), float(kept.sum() / max(self.truths.sum(), 1))

    def by_class(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(rows, classes), for (rows, groups) weights. NaN for a class with no truth."""
        weights = np.ones((1, self.truths.shape[1])) if weights is None else weights.astype(float)
        pairs = zip(self._marks, self.truths, strict=True)
        return np.column_stack([_precisions(*marks, truths, weights) for marks, truths in pairs])

    def mean(self, weights: np.ndarray | None = None) -> np.ndarray:
        each = self.by_class(weights)
        counted = np.isfinite(each).sum(axis=1)
        return np.nansum(each, axis=1) / np.where(counted, counted, np.nan)
