"""Boxes, drawn on images."""

from collections.abc import Sequence

import cv2
import numpy as np

from perception.detection.boxes import Detections, corners

COLOURS = (
    (255, 215, 0), (0, 220, 255), (255, 110, 0), (255, 80, 220), (90, 255, 60),
    (255, 255, 255), (255, 50, 50), (130, 150, 255), (0, 200, 150), (255, 180, 170),
)  # fmt: skip


def colour_of(label: int) -> tuple[int, int, int]:
    return COLOURS[label % len(COLOURS)]


def with_outlines(
    image: np.ndarray, quads: np.ndarray, labels: np.ndarray, captions: Sequence[str] = ()
) -> np.ndarray:
    drawn, weight = image.copy(), max(image.shape[1] // 700, 1)
    quads = np.nan_to_num(quads).clip(-1e5, 1e5).round().astype(np.int32)
    for quad, label in zip(quads, labels.tolist(), strict=True):
        cv2.polylines(drawn, [quad], True, colour_of(label), weight, cv2.LINE_AA)
    for quad, label, caption in zip(quads, labels.tolist(), captions, strict=False):
        corner = int(quad[:, 0].min()), max(int(quad[:, 1].min()) - 3, 9)
        for shift, ink in ((1, (0, 0, 0)), (0, colour_of(label))):
            cv2.putText(
                drawn,
                caption,
                (corner[0] + shift, corner[1] + shift),
                cv2.FONT_HERSHEY_SIMPLEX,
                0.36 * weight,
                ink,
                weight,
                cv2.LINE_AA,
            )
    return drawn


def with_boxes(image: np.ndarray, found: Detections, classes: Sequence[str]) -> np.ndarray:
    captions = [
        f"{classes[label]} {score:.2f}"
        for label, score in zip(found.labels, found.confidence, strict=True)
    ]
    return with_outlines(image, corners(found.xyxy), found.labels, captions)
