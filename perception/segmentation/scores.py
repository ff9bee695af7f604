"""Pixel accuracy and intersection over union, from confusion matrices with any leading axes."""

import cv2
import numpy as np

from perception.segmentation.classes import CLASSES


def count_pixels(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """A row for each true class. Ignored pixels count nowhere, and a last column holds those that
    were given no class."""
    count = len(CLASSES)
    given = np.minimum(predicted, count)
    table = cv2.calcHist([truth, given], [0, 1], None, [count, count + 1], [0, count, 0, count + 1])
    return table.astype(np.int64)


def _share(part: np.ndarray, whole: np.ndarray, is_present: np.ndarray) -> np.ndarray:
    return np.where(is_present, part / np.maximum(whole, 1), np.nan)


def class_accuracies(counts: np.ndarray) -> np.ndarray:
    """NaN for a class that is absent from the truth."""
    totals = counts.sum(axis=-1)
    return _share(counts.diagonal(0, -2, -1), totals, totals > 0)


def class_ious(counts: np.ndarray) -> np.ndarray:
    """NaN for a class that is absent from the truth."""
    right, totals = counts.diagonal(0, -2, -1), counts.sum(axis=-1)
    return _share(right, totals + counts.sum(axis=-2)[..., :-1] - right, totals > 0)


def pixel_accuracy(counts: np.ndarray) -> np.ndarray:
    return counts.trace(0, -2, -1) / counts.sum(axis=(-2, -1))


def mean_accuracy(counts: np.ndarray) -> np.ndarray:
    return np.nanmean(class_accuracies(counts), axis=-1)


def mean_iou(counts: np.ndarray) -> np.ndarray:
    return np.nanmean(class_ious(counts), axis=-1)
