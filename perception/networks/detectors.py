"""One-stage detectors: RetinaNet, SSD and YOLOv3.

A detector takes RGB from 0 to 1, with sides that are multiples of 32. In training it returns what
its `loss` needs. Otherwise it returns (images, boxes, 4 + classes): edges, and then scores.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception.detection.designs import Design
from perception.networks import anchors as geometry
from perception.networks.backbones import BACKBONES, Backbone
from perception.networks.layers import convolution
from perception.training.recipe import Profile

STRIDES = (8, 16, 32)
PRIOR = -math.log(99)  # every anchor starts out 1% sure
FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2
HARD_NEGATIVES = 3  # for each positive


class Pyramid(nn.Module):
    """Each level gains what the coarser ones know."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(convolution(each, width, 1) for each in widths)
        self.blends = nn.ModuleList(convolution(width, width) for _ in widths)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        merged = [lateral(each) for lateral, each in zip(self.laterals, maps, strict=True)]
        for level in range(len(merged) - 2, -1, -1):
            merged[level] = merged[level] + functional.interpolate(
                merged[level + 1], scale_factor=2
            )
        return [blend(each) for blend, each in zip(self.blends, merged, strict=True)]


def box_loss(offsets: Tensor, wanted: Tensor) -> Tensor:
    return functional.smooth_l1_loss(offsets, wanted, beta=1 / 9, reduction="sum")


class Dense(nn.Module):
    """A backbone, and a prediction of `outputs` numbers for every anchor at every level."""

    shapes: Tensor  # (levels, anchors, 2): widths and heights

    def __init__(self, design: Design, profile: Profile, outputs: int, is_pretrained: bool) -> None:
        super().__init__()
        self.design, self.outputs = design, outputs
        self.terms: dict[str, float] = {}  # running means of the loss's parts, for the log
        self.width = 256 if profile == "paper" else 48
        self.backbone: Backbone = BACKBONES[design.backbone](design, profile, is_pretrained)
        self.neck = (
            Pyramid(self.backbone.widths, self.width) if design.has_pyramid else nn.Identity()
        )
        self.widths = [self.width] * len(STRIDES) if design.has_pyramid else self.backbone.widths
        sides = [
            (scale / ratio**0.5, scale * ratio**0.5)
            for ratio in design.ratios
            for scale in design.scales
        ]
        self.register_buffer(
            "shapes",
            torch.tensor(sides) * design.anchor_px * torch.tensor([1, 2, 4])[:, None, None],
        )

    def predictor(self, inputs: int, outputs: int, bias: float = 0.0, kernel: int = 3) -> nn.Module:
        layer = nn.Conv2d(inputs, self.shapes.shape[1] * outputs, kernel, padding=kernel // 2)
        nn.init.normal_(layer.weight, std=0.01)
        assert layer.bias is not None
        nn.init.constant_(layer.bias, bias)
        return layer

    def rows(self, maps: Tensor, outputs: int) -> Tensor:
        return maps.permute(0, 2, 3, 1).reshape(maps.shape[0], -1, outputs)

    def level(self, index: int, maps: Tensor) -> Tensor:
        """(images, anchors, outputs)."""
        raise NotImplementedError

    def decoded(self, raw: Tensor, anchors: Tensor, maps: list[Tensor]) -> Tensor:
        raise NotImplementedError

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        raise NotImplementedError

    def matched(self, anchors: Tensor, targets: Tensor) -> Tensor:
        return geometry.match(
            geometry.to_edges(anchors), targets, self.design.positive_iou, self.design.negative_iou
        )

    def features(self, images: Tensor) -> list[Tensor]:
        return list(self.neck(self.backbone((images - 0.45) / 0.226)))

    def forward(self, images: Tensor) -> Any:
        maps = self.features(images)
        raw = torch.cat([self.level(index, each) for index, each in enumerate(maps)], 1).float()
        anchors = torch.cat(
            [geometry.anchor_grid(*each) for each in zip(maps, STRIDES, self.shapes, strict=True)]
        )
        return (raw, anchors, maps) if self.training else self.decoded(raw, anchors, maps)


class RetinaNet(Dense):
    def __init__(self, design: Design, profile: Profile, classes: int, is_pretrained: bool) -> None:
        super().__init__(design, profile, 4 + classes, is_pretrained)

        def subnet(outputs: int, bias: float) -> nn.Module:
            depth, kernel = (4, 3) if profile == "paper" else (1, 1)
            tower = (
                nn.Sequential(nn.Conv2d(self.width, self.width, 3, padding=1), nn.ReLU(True))
                for _ in range(depth)
            )
            return nn.Sequential(*tower, self.predictor(self.width, outputs, bias, kernel))

        self.boxes, self.classes = subnet(4, 0.0), subnet(classes, PRIOR)

    def level(self, index: int, maps: Tensor) -> Tensor:
        return torch.cat(
            [self.rows(self.boxes(maps), 4), self.rows(self.classes(maps), self.outputs - 4)], -1
        )

    def decoded(self, raw: Tensor, anchors: Tensor, maps: list[Tensor]) -> Tensor:
        return torch.cat([geometry.moved(anchors, raw[..., :4]), raw[..., 4:].sigmoid()], -1)

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        raw, anchors, _ = outputs
        matches = self.matched(anchors, targets)
        where, edges, labels = geometry.positives(matches, targets)
        # A large target has a hundred anchors and a small one two, so they are evened out.
        owners = where[0] * targets.shape[1] + matches[where]
        shares = owners.bincount()[owners] ** -0.5
        # An anchor under 1% sure of everything adds nothing to the focal loss but time.
        logits = raw.detach()[..., 4:]
        is_counted = (matches >= 0) | ((matches == geometry.NEGATIVE) & (logits.amax(-1) > PRIOR))
        rows = raw[is_counted]
        positive = (matches[is_counted] >= 0).nonzero()[:, 0]
        overlaps, misfits = geometry.fit_of(
            geometry.moved(anchors[where[1]], rows[positive, :4]), edges
        )
        # A score learns how well its box fits, so that a poor box gives way to a good one.
        wanted = torch.zeros_like(rows[:, 4:])
        weights = torch.full_like(rows[:, 4:], 1 - FOCAL_ALPHA)
        wanted[positive, labels], weights[positive, labels] = overlaps.detach(), FOCAL_ALPHA
        weights[positive] *= (shares / shares.mean())[:, None]
        focal = weights * (wanted - rows[:, 4:].sigmoid()).abs() ** FOCAL_GAMMA
        scores = (
            focal
            * functional.binary_cross_entropy_with_logits(rows[:, 4:], wanted, reduction="none")
        ).sum()
        kinds = functional.cross_entropy(rows[positive, 4:], labels, reduction="none")
        return 4 * scores / max(len(labels), 1) + (
            shares * (misfits + kinds / 3)
        ).sum() / shares.sum().clamp(min=1)


class Ssd(Dense):
    """The first class is the background."""

    def __init__(self, design: Design, profile: Profile, classes: int, is_pretrained: bool) -> None:
        super().__init__(design, profile, 5 + classes, is_pretrained)
        self.heads = nn.ModuleList(self.predictor(each, self.outputs) for each in self.widths)

    def level(self, index: int, maps: Tensor) -> Tensor:
        return self.rows(self.heads[index](maps), self.outputs)

    def decoded(self, raw: Tensor, anchors: Tensor, maps: list[Tensor]) -> Tensor:
        return torch.cat(
            [geometry.moved(anchors, raw[..., :4]), raw[..., 4:].softmax(-1)[..., 1:]], -1
        )

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        raw, anchors, _ = outputs
        matches = self.matched(anchors, targets)
        where, edges, labels = geometry.positives(matches, targets)
        count, logs = max(len(labels), 1), raw[..., 4:].log_softmax(-1)
        alarms = -logs[..., 0][matches == geometry.NEGATIVE]
        hardest = alarms.topk(min(HARD_NEGATIVES * count, len(alarms))).values
        boxes = box_loss(raw[where][:, :4], geometry.offsets_to(edges, anchors[where[1]]))
        return (hardest.sum() - logs[(*where, labels + 1)].sum() + boxes) / count


class Yolo(Dense):
    """Three priors a cell. A centre is a sigmoid within its cell, and a size is prior × e^u."""

    def __init__(self, design: Design, profile: Profile, classes: int, is_pretrained: bool) -> None:
        super().__init__(design, profile, 5 + classes, is_pretrained)
        self.heads = nn.ModuleList(
            nn.Sequential(convolution(each, each), self.predictor(each, self.outputs, kernel=1))
            for each in self.widths
        )

    def level(self, index: int, maps: Tensor) -> Tensor:
        """Each row ends with its level's stride."""
        rows = self.rows(self.heads[index](maps), self.outputs)
        return functional.pad(rows, (0, 1), value=STRIDES[index])

    def _edges(self, raw: Tensor, anchors: Tensor) -> Tensor:
        shift = (raw[..., :2].sigmoid() - 0.5) * raw[..., -1:] / anchors[:, 2:]
        return geometry.moved(anchors, torch.cat([shift, raw[..., 2:4]], -1))

    def decoded(self, raw: Tensor, anchors: Tensor, maps: list[Tensor]) -> Tensor:
        scores = (raw[..., 4:5] + PRIOR).sigmoid() * raw[..., 5:-1].sigmoid()
        return torch.cat([self._edges(raw, anchors), scores], -1)

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        raw, anchors, maps = outputs
        image, truth = (targets[..., 4] >= 0).nonzero(as_tuple=True)
        boxes = geometry.to_centres(targets[image, truth, :4])
        labels = targets[image, truth, 4].long()
        priors, each = self.shapes.reshape(-1, 2), self.shapes.shape[1]
        shared = torch.minimum(boxes[:, None, 2:], priors).prod(-1)
        fits = shared / (boxes[:, None, 2:].prod(-1) + priors.prod(-1) - shared)
        which, prior = (
            (fits >= fits.amax(-1, keepdim=True).clamp(max=self.design.prior_iou)).nonzero().T
        )
        image, boxes, labels = image[which], boxes[which], labels[which]
        level, grids = prior // each, labels.new_tensor([m.shape[2:] for m in maps])
        cells = boxes[:, :2] / labels.new_tensor(STRIDES)[level, None]
        column, row = torch.minimum(cells.long(), grids[level].flip(-1) - 1).T
        firsts = (grids.prod(-1).cumsum(0) - grids.prod(-1)) * each
        anchor = firsts[level] + (row * grids[level, 1] + column) * each + prior % each

        own = raw[image, anchor]
        found = torch.cat([own[:, :2].sigmoid(), own[:, 2:4]], -1)
        wanted = torch.cat(
            [cells - torch.stack([column, row], -1), (boxes[:, 2:] / priors[prior]).log()], -1
        )
        # A box that already fits some truth is not taught that it is background.
        is_background = (
            geometry.match(self._edges(raw, anchors), targets, 0.5, 0.5, rescues=False)
            == geometry.NEGATIVE
        )
        is_background[image, anchor] = False
        objectness = (
            functional.softplus(raw[..., 4][is_background] + PRIOR).sum()
            + functional.softplus(-own[:, 4] - PRIOR).sum()
        )
        classes = functional.binary_cross_entropy_with_logits(
            own[:, 5:-1], functional.one_hot(labels, self.outputs - 5).float(), reduction="sum"
        )
        if least := self.design.class_iou:
            near, _, kinds = geometry.positives(
                geometry.match(geometry.to_edges(anchors), targets, least, least), targets
            )
            classes = classes + 3 * len(labels) / max(len(kinds), 1) * functional.cross_entropy(
                raw[near][:, 5:-1], kinds, reduction="sum"
            )
        terms = torch.stack([2 * (found - wanted).square().sum(), objectness, classes]) / max(
            len(labels), 1
        )
        for name, value in zip(
            ("box_loss", "objectness_loss", "class_loss"), terms.tolist(), strict=True
        ):
            self.terms[name] = 0.97 * self.terms.get(name, value) + 0.03 * value
        return terms.sum()
