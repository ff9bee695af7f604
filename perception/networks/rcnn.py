"""Faster R-CNN, with cascaded heads. Every step has a fixed size, so it exports whole."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception.detection.designs import Design
from perception.networks import anchors as geometry
from perception.networks.detectors import STRIDES, Dense, box_loss
from perception.training.recipe import Profile

PROPOSAL_IOU = 0.7
SAMPLED_ANCHORS = 256  # in each image
OFFSET_SCALE = 0.1  # a head's offsets are small, so it predicts multiples of this


def _overlaps(edges: Tensor) -> Tensor:
    """(images, n, n). An axis at a time, since ONNX Runtime is slow over a short last dimension."""

    def shared_along(low: Tensor, high: Tensor) -> Tensor:
        end = torch.minimum(high[:, :, None], high[:, None])
        return (end - torch.maximum(low[:, :, None], low[:, None])).clamp(min=0)

    left, top, right, bottom = edges.unbind(-1)
    shared = shared_along(left, right) * shared_along(top, bottom)
    own = (right - left) * (bottom - top)
    return shared / (own[:, :, None] + own[:, None] - shared + 1e-6)


def _taken(rows: Tensor, indices: Tensor) -> Tensor:
    return rows.gather(1, indices[..., None].expand(-1, -1, rows.shape[-1]))


class FasterRcnn(Dense):
    def __init__(self, design: Design, profile: Profile, classes: int, is_pretrained: bool) -> None:
        super().__init__(design, profile, 5, is_pretrained)
        is_paper = profile == "paper"
        # Candidates and proposals for an image, proposals for a crop, and a region's bins and
        # width.
        self.candidates, self.proposals, self.sampled, self.bins, hidden = (
            (2000, 300, 256, 7, 1024) if is_paper else (512, 64, 40, 5, 128)
        )
        self.entries = nn.ModuleList(
            nn.Identity() if design.has_pyramid else nn.Conv2d(each, self.width, 1)
            for each in self.widths
        )
        self.proposer = nn.Sequential(
            nn.Conv2d(self.width, self.width, 3, padding=1),
            nn.ReLU(True),
            self.predictor(self.width, 5, kernel=1),
        )
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(self.width * self.bins**2, hidden), nn.ReLU(True),
                nn.Linear(hidden, hidden), nn.ReLU(True),
                nn.Linear(hidden, 5 + classes),  # offsets, the background, and the classes
            )
            for _ in design.stage_ious
        )  # fmt: skip

    def level(self, index: int, maps: Tensor) -> Tensor:
        return self.rows(self.proposer(self.entries[index](maps)), 5)

    def propose(self, raw: Tensor, anchors: Tensor, candidates: int, count: int) -> Tensor:
        """Suppression in one step: a box goes if any surer one overlaps it, suppressed or not."""
        scores, order = raw[..., 4].topk(candidates)
        edges = geometry.moved(anchors[order], _taken(raw, order)[..., :4])
        is_repeat = _overlaps(edges).triu(1).amax(1) > PROPOSAL_IOU
        return _taken(edges, (scores - 1e3 * is_repeat).topk(count).indices)

    def pooled(self, maps: list[Tensor], edges: Tensor) -> Tensor:
        """(images, regions, features), each from the level that suits its size."""
        sizes = edges[..., 2:] - edges[..., :2]
        level = (
            ((sizes[..., 0] * sizes[..., 1]).clamp(min=1).sqrt() / (3 * self.design.anchor_px))
            .log2()
            .ceil()
            .clamp(0, 2)
        )
        # The outer samples lie on the edges, which are what a head must place.
        steps = torch.linspace(0, 1, self.bins, device=edges.device)
        within = torch.stack(
            [steps.repeat(self.bins), steps[:, None].expand(-1, self.bins).reshape(-1)], -1
        )
        points = edges[:, :, None, :2] + within * sizes[:, :, None]
        total = edges.new_zeros(())
        for index, each in enumerate(maps):
            x, y = (
                points[..., axis] / (each.shape[3 - axis] * STRIDES[index]) * 2 - 1
                for axis in (0, 1)
            )
            sampled = functional.grid_sample(
                self.entries[index](each.float()), torch.stack([x, y], -1), align_corners=False
            )
            total = total + sampled * (level == index)[:, None, :, None]
        return total.permute(0, 2, 3, 1).flatten(2)

    def refined(self, edges: Tensor, answers: Tensor) -> Tensor:
        return geometry.moved(geometry.to_centres(edges), answers[..., :4] * OFFSET_SCALE)

    def decoded(self, raw: Tensor, anchors: Tensor, maps: list[Tensor]) -> Tensor:
        edges, scores = self.propose(raw, anchors, self.candidates, self.proposals), []
        for head in self.heads:
            answers = head(self.pooled(maps, edges))
            edges = self.refined(edges, answers)
            scores.append(answers[..., 4:].softmax(-1)[..., 1:])
        return torch.cat([edges, torch.stack(scores).mean(0)], -1)

    def stage_overlaps(self, images: Tensor, truths: Tensor) -> Tensor:
        """(1 + heads, n): the IoU of proposals scattered round (images, k, 4) truths, and of what
        each head alone makes of them."""
        maps = self.features(images)
        edges = self.refined(
            truths, torch.randn_like(truths) * 2 * torch.rand_like(truths[..., :1])
        )
        stages = [
            edges,
            *(self.refined(edges, head(self.pooled(maps, edges))) for head in self.heads),
        ]
        return torch.stack(
            [geometry.fit_of(each.flatten(0, 1), truths.flatten(0, 1))[0] for each in stages]
        )

    def _proposer_loss(self, raw: Tensor, anchors: Tensor, targets: Tensor) -> Tensor:
        matches = self.matched(anchors, targets)
        where, edges, _ = geometry.positives(matches, targets)
        alarms = functional.softplus(raw[..., 4][matches == geometry.NEGATIVE])
        own, count = raw[where], max(len(edges), 1)
        # The hardest negatives stand in for the paper's random ones, which short training wastes.
        hardest = alarms.topk(min(3 * count + SAMPLED_ANCHORS, len(alarms))).values
        boxes = box_loss(own[:, :4], geometry.offsets_to(edges, anchors[where[1]]))
        return (hardest.sum() + functional.softplus(-own[:, 4]).sum() + boxes) / count

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        raw, anchors, maps = outputs
        loss = self._proposer_loss(raw, anchors, targets)
        edges = self.propose(raw.detach(), anchors, 4 * self.sampled, self.sampled)
        truths = targets[:, : self.sampled // 4]  # so that the heads have positives from the start
        jittered = self.refined(truths[..., :4], torch.randn_like(truths))
        edges = torch.cat(
            [edges, torch.where(truths[..., 4:] >= 0, jittered, edges[:, : truths.shape[1]])], 1
        )
        for head, least in zip(self.heads, self.design.stage_ious, strict=True):
            answers = head(self.pooled(maps, edges))
            matches = geometry.match(edges, targets, least, least, rescues=False)
            where, true_edges, labels = geometry.positives(matches, targets)
            wanted = torch.where(matches == geometry.UNSURE, -100, 0)
            wanted[where] = labels + 1
            offsets = (
                geometry.offsets_to(true_edges, geometry.to_centres(edges[where])) / OFFSET_SCALE
            )
            boxes = functional.smooth_l1_loss(
                answers[where][:, :4], offsets, beta=0.1, reduction="sum"
            )
            classes = functional.cross_entropy(answers[..., 4:].flatten(0, 1), wanted.flatten())
            loss = loss + (3 * classes + boxes / max(2 * len(labels), 1)) / len(self.heads) ** 0.5
            edges = self.refined(edges, answers.detach())
        return loss
