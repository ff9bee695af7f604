"""Choose and prepare the images of a batch."""

import cv2
import numpy as np
import torch
from torch import Tensor


def recoloured(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """As another camera might show it."""
    saturation = rng.uniform(0.5, 1.35)
    colours = saturation * np.eye(3) + (1 - saturation) / 3
    colours *= np.exp(rng.normal(0, 0.05, (3, 1)) + rng.normal(0, 0.15))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    return cv2.LUT(cv2.transform(image, colours), curve.astype(np.uint8))


def as_batch(images: list[np.ndarray]) -> Tensor:
    """(n, 3, h, w), from 0 to 1."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255


def spread_over(total: int, count: int) -> np.ndarray:
    """Up to `count` indices, evenly spaced."""
    return np.unique(np.linspace(0, total - 1, count).astype(int))
