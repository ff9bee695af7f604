"""The inputs of 2CDNN's columns. Each maps an RGB uint8 image to three uint8 channels."""

from collections.abc import Callable

import cv2
import numpy as np


def equalised(image: np.ndarray) -> np.ndarray:
    return cv2.merge([cv2.equalizeHist(channel) for channel in cv2.split(image)])


def edges(image: np.ndarray) -> np.ndarray:
    """A low-pass filter, then the Laplacian, with zero at mid-grey."""
    return cv2.Laplacian(cv2.GaussianBlur(image, (3, 3), 0), cv2.CV_8U, ksize=3, delta=128)


def lab_edges(image: np.ndarray) -> np.ndarray:
    return edges(cv2.cvtColor(image, cv2.COLOR_RGB2Lab))


def equalised_edges(image: np.ndarray) -> np.ndarray:
    return edges(equalised(image))


def early_fusion(image: np.ndarray) -> np.ndarray:
    """RGB and the feature map added together, halved to fit a byte."""
    return cv2.addWeighted(image, 0.5, equalised_edges(image), 0.5, 0)


FEATURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rgb": np.asarray,
    "edges": edges,
    "equalised": equalised,
    "lab_edges": lab_edges,
    "equalised_edges": equalised_edges,
    "early_fusion": early_fusion,
}
