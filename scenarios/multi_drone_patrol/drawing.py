"""The pictures of one instant: its matches, and its mosaic before and after fusion."""

from collections.abc import Sequence

import cv2
import numpy as np

from perception.detection.boxes import Detections
from perception.team.decisions import Fused
from perception.team.layout import Layout
from perception.team.mosaic import Mosaic
from perception.team.pipeline import Shot, neighbour_links
from scenarios.harness.detection import SHOWN_SCORE

MATCH_COLOURS = ((0, 255, 170), (255, 225, 0))
MOST_MATCHES = 30


def pictures(
    shots: Sequence[Shot], views: Sequence[Detections], fused: Fused, layout: Layout
) -> dict[str, np.ndarray]:
    images = [shot.image for shot in shots]
    matches, width = np.hstack(images), images[0].shape[1]
    for pair, found in neighbour_links(shots).items():
        for ends in found.pairs[:: -(-len(found.pairs) // MOST_MATCHES)] if found else ():
            start, end = (ends + np.outer(pair, [width, 0])).round().astype(int).tolist()
            cv2.line(matches, start, end, MATCH_COLOURS[min(pair) % 2], 1, cv2.LINE_AA)
    mosaic = Mosaic(images, layout, len(shots) // 2)
    return {
        "matches": matches,
        "before": mosaic.with_views(views, SHOWN_SCORE),
        "after": mosaic.with_fused(views, fused, SHOWN_SCORE),
    }
