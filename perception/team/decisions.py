"""Fuse the boxes that show one target, and write the result back into each view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception.detection.boxes import Detections, areas, clipped, iou
from perception.fusion import Rule
from perception.registration import transformed
from perception.team.association import views_of
from perception.team.layout import Layout, Size

LEAST_INSIDE = 0.3  # of a box from another view, for it to be added to this one
ADDED_TRUST = 0.4  # the view did miss it; chosen on training seeds
WBF_IOU = 0.35  # chosen on training seeds


@dataclass(frozen=True)
class Fused:
    own: list[Detections]  # each view's boxes, in their order, with the team's scores
    added: list[Detections]  # what each view missed
    groups: np.ndarray  # the target that each box shows, through the views in turn

    @property
    def views(self) -> list[Detections]:
        return [Detections.joined(both) for both in zip(self.own, self.added, strict=True)]


def edge_middles(xyxy: np.ndarray) -> np.ndarray:
    """(n, 4, 2). A box's corners are empty, so these say better where it goes when it is warped."""
    left, top, right, bottom = xyxy.T
    x, y = (left + right) / 2, (top + bottom) / 2
    return np.stack([left, y, x, top, right, y, x, bottom], axis=1).reshape(-1, 4, 2)


def box_round(middles: np.ndarray) -> np.ndarray:
    """(n, 4): the box of the ellipse through `edge_middles` that have been moved."""
    centres = middles.mean(axis=1)
    halves = np.hypot(middles[:, 2] - middles[:, 0], middles[:, 3] - middles[:, 1]) / 2
    return np.hstack([centres - halves, centres + halves])


def within(boxes: Detections, size: Size) -> Detections:
    """Those that a view holds enough of, cut to it."""
    cut = clipped(boxes.xyxy, size)
    return Detections(cut, boxes.scores)[areas(cut) > LEAST_INSIDE * areas(boxes.xyxy)]


def _carried(boxes: Detections, owners: np.ndarray, layout: Layout, view: int) -> Detections:
    """Other views' boxes, as this view would see them."""
    parts = [Detections.none(boxes.scores.shape[1])]
    for other in np.flatnonzero(layout.references == layout.references[view]).tolist():
        if other != view:
            own = boxes[owners == other]
            moved = box_round(transformed(layout.between(other, view), edge_middles(own.xyxy)))
            parts.append(within(Detections(moved, own.scores), layout.sizes[view]))
    return Detections.joined(parts)


def surest_of(groups: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """The index of each group's most confident box."""
    order = np.lexsort((-confidence, groups))
    return order[np.unique(groups[order], return_index=True)[1]]


def fuse(views: Sequence[Detections], layout: Layout, groups: np.ndarray, rule: Rule) -> Fused:
    """A view keeps its own boxes, which parallax makes better there than any other view's."""
    every, owners = Detections.joined(views), views_of(views)
    scores = every.scores.copy()
    sizes = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    masses = every.masses
    for size in np.unique(sizes[sizes > 1]):
        members = order[sizes[groups[order]] == size].reshape(-1, size)
        shares = rule(masses[members])[:, :-1]
        # The rule settles the class. It would also rank a target by how many drones cover it.
        belief = (1 - masses[members, -1]).max(axis=1) / shares.sum(axis=1).clip(1e-12)
        scores[members] = (shares * belief[:, None])[:, None]
    surest = surest_of(groups, every.confidence)
    added = []
    for view in range(len(views)):
        missed = np.delete(surest, groups[owners == view])
        doubted = Detections(every.xyxy[missed], ADDED_TRUST * scores[missed])
        added.append(_carried(doubted, owners[missed], layout, view))
    own = [Detections(each.xyxy, scores[owners == view]) for view, each in enumerate(views)]
    return Fused(own, added, groups)


def _clustered(rows: np.ndarray) -> np.ndarray:
    """Rows of one class become rows of a mean box, a mean score and a count."""
    sums, counts = np.zeros((len(rows), 5)), np.zeros(len(rows))
    used = 0
    for row in rows[np.argsort(-rows[:, 4], kind="stable")]:
        overlaps = iou(row[None, :4], sums[:used, :4] / sums[:used, 4:])[0]
        index = int(overlaps.argmax()) if overlaps.max(initial=0) > WBF_IOU else used
        sums[index] += row[4] * np.append(row[:4], 1)
        counts[index] += 1
        used = max(used, index + 1)
    sums, counts = sums[:used], counts[:used]
    return np.column_stack([sums[:, :4] / sums[:, 4:], sums[:, 4] / counts, counts])


def weighted_boxes_fusion(views: Sequence[Detections], layout: Layout) -> list[Detections]:
    """Solovyev, Wang and Gabruseva's. A box is marked down only for views that cover its place."""
    every, owners, fused = Detections.joined(views), views_of(views), []
    classes = every.scores.shape[1]
    for view, own in enumerate(views):
        rows = Detections.joined([own, _carried(every, owners, layout, view)]).listed()
        parts = [Detections.none(classes)]
        for label in np.unique(rows[:, 5]).astype(int):
            merged = _clustered(rows[rows[:, 5] == label])
            covering = np.zeros(len(merged))
            for other in np.flatnonzero(layout.references == layout.references[view]).tolist():
                there = transformed(
                    layout.between(view, other), (merged[:, :2] + merged[:, 2:4]) / 2
                )
                covering += ((there >= 0) & (there <= layout.sizes[other])).all(axis=1)
            scores = merged[:, 4] * np.minimum(merged[:, 5] / covering.clip(1), 1)
            parts.append(
                Detections.of_labels(merged[:, :4], scores, np.full(len(merged), label), classes)
            )
        fused.append(Detections.joined(parts))
    return fused
