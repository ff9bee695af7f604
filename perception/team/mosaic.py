"""Views laid on one another, as one picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from perception.detection.boxes import Detections, corners
from perception.detection.drawing import with_outlines
from perception.registration import outline, transformed
from perception.team.association import views_of
from perception.team.decisions import Fused, surest_of
from perception.team.layout import Layout

MOST_SIDE = 4000
MOST_REACH = 8  # in the reference's widths, for a view that leans towards the horizon


class Mosaic:
    """Of the views that are laid on `reference`. Each place comes from the view nearest to it."""

    def __init__(self, images: Sequence[np.ndarray], layout: Layout, reference: int) -> None:
        self.is_shown = layout.references == layout.references[reference]
        shown = np.flatnonzero(self.is_shown).tolist()
        limit = MOST_REACH * max(layout.sizes[reference]) * len(images) ** 0.5
        reach = np.vstack(
            [transformed(layout.homographies[view], outline(layout.sizes[view])) for view in shown]
        ).clip(-limit, limit)
        low, extent = np.nanmin(reach, axis=0), np.nanmax(reach, axis=0) - np.nanmin(reach, axis=0)
        scale = min(MOST_SIDE / extent.max(), 1)
        self.homographies = (
            np.array([[scale, 0, -scale * low[0]], [0, scale, -scale * low[1]], [0, 0, 1]])
            @ layout.homographies
        )
        size = np.ceil(extent * scale).astype(int).tolist()
        self.image = np.full((size[1], size[0], 3), 255, np.uint8)
        nearest = np.zeros(size[::-1], np.float32)
        for view in shown:
            across, down = (
                1.001 - np.abs(np.linspace(-1, 1, side, dtype=np.float32))
                for side in layout.sizes[view]
            )
            nearness = cv2.warpPerspective(
                np.outer(down, across), self.homographies[view], size, flags=cv2.INTER_NEAREST
            )
            warped = cv2.warpPerspective(
                images[view], self.homographies[view], size, borderMode=cv2.BORDER_REPLICATE
            )
            cv2.copyTo(warped, (nearness > nearest).view(np.uint8), self.image)
            nearest = np.maximum(nearest, nearness)

    def with_views(
        self, views: Sequence[Detections], least: float, only: np.ndarray | None = None
    ) -> np.ndarray:
        """With every view's boxes, or `only` some of them."""
        boxes, owners = Detections.joined(views), views_of(views)
        quads = np.concatenate(
            [
                transformed(homography, corners(each.xyxy))
                for each, homography in zip(views, self.homographies, strict=True)
            ]
        )
        chosen = np.flatnonzero(self.is_shown[owners] & (boxes.confidence >= least))
        chosen = chosen if only is None else np.intersect1d(chosen, only)
        return with_outlines(self.image, quads[chosen], boxes.labels[chosen])

    def with_fused(self, views: Sequence[Detections], fused: Fused, least: float) -> np.ndarray:
        """With one box for each target: its most confident source's."""
        return self.with_views(
            fused.own, least, surest_of(fused.groups, Detections.joined(views).confidence)
        )
