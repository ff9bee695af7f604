"""Anchors: where they lie, which truth each answers for, and boxes as offsets from them."""

import numpy as np
import torch
from torch import Tensor

from perception.detection.boxes import iou

NEGATIVE, UNSURE = -1, -2  # an anchor's match, where it is not a truth's index
PADDING, IGNORED = -1, -2  # a truth's class, where it has none
MOST_GROWTH = 4.0


def anchor_grid(maps: Tensor, stride: int, shapes: Tensor) -> Tensor:
    """(cells × shapes, 4): centres and sizes, in the order of a head's channels-last outputs."""
    height, width = maps.shape[2:]
    y, x = ((torch.arange(side, device=maps.device) + 0.5) * stride for side in (height, width))
    full = (height, width, len(shapes))
    columns = (x[:, None], y[:, None, None], shapes[:, 0], shapes[:, 1])
    return torch.stack([each.expand(full) for each in columns], -1).reshape(-1, 4)


def to_edges(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def to_centres(edges: Tensor) -> Tensor:
    return torch.cat([(edges[..., :2] + edges[..., 2:]) / 2, edges[..., 2:] - edges[..., :2]], -1)


def offsets_to(edges: Tensor, anchors: Tensor) -> Tensor:
    boxes = to_centres(edges)
    shift = (boxes[..., :2] - anchors[..., :2]) / anchors[..., 2:]
    return torch.cat([shift, (boxes[..., 2:] / anchors[..., 2:]).log()], -1)


def moved(anchors: Tensor, offsets: Tensor) -> Tensor:
    """Edges."""
    centres = anchors[..., :2] + offsets[..., :2] * anchors[..., 2:]
    return to_edges(
        torch.cat([centres, anchors[..., 2:] * offsets[..., 2:].clamp(max=MOST_GROWTH).exp()], -1)
    )


def fit_of(edges: Tensor, truths: Tensor) -> tuple[Tensor, Tensor]:
    """Each box's IoU with its own truth, and its generalised IoU loss."""
    low = torch.stack([edges[:, :2], truths[:, :2]])
    high = torch.stack([edges[:, 2:], truths[:, 2:]])
    shared = (high.amin(0) - low.amax(0)).clamp(min=0).prod(-1)
    union, hull = (high - low).prod(-1).sum(0) - shared, (high.amax(0) - low.amin(0)).prod(-1)
    return shared / union, 2 - shared / union - union / hull


def match(
    edges: Tensor, targets: Tensor, positive: float, negative: float, rescues: bool = True
) -> Tensor:
    """(images, anchors). `targets` are (images, truths, 5): edges, then a class.

    With `rescues`, a truth that no anchor fits well enough still gets those that fit it best.
    """
    boxes = edges.detach().double().cpu().expand(len(targets), -1, -1).numpy()
    matches = np.full(boxes.shape[:2], NEGATIVE)
    for own, row, truth in zip(boxes, matches, targets.double().cpu().numpy(), strict=True):
        truth = truth[truth[:, 4] != PADDING]
        if len(truth):
            table = iou(np.ascontiguousarray(truth[:, :4]), np.ascontiguousarray(own))
            best = table.max(axis=0)
            near = np.flatnonzero(best >= negative)
            row[near] = np.where(best[near] >= positive, table[:, near].argmax(axis=0), UNSURE)
            if rescues:
                which, anchor = np.nonzero(
                    table >= np.maximum(table.max(axis=1, keepdims=True), 0.05) - 1e-9
                )
                row[anchor] = which
            row[np.isin(row, np.flatnonzero(truth[:, 4] == IGNORED))] = UNSURE
    return torch.from_numpy(matches).to(edges.device)


def positives(matches: Tensor, targets: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor, Tensor]:
    """Where the matched anchors are, and their truths' edges and classes."""
    image, anchor = (matches >= 0).nonzero(as_tuple=True)
    truths = targets[image, matches[image, anchor]]
    return (image, anchor), truths[:, :4], truths[:, 4].long()
