"""Which boxes, in views that are laid on one another, show the same target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from perception.detection.boxes import Detections, corners
from perception.registration import transformed
from perception.team.layout import Layout

THRESHOLD, LEAST_JACCARD, SURE = -0.08, 0.05, 0.3  # chosen on training seeds
JPDA_SPREAD, JPDA_ODDS, JPDA_ROUNDS = 0.35, 200.0, 12  # the spread is in boxes' sizes


@dataclass(frozen=True)
class Candidates:
    """Every box, and the pairs from different views that may overlap."""

    views: np.ndarray  # (n,)
    pairs: np.ndarray  # (p, 2), the lower index first
    jaccard: np.ndarray  # (p,)
    hellinger: np.ndarray  # (p,)
    apart: np.ndarray  # (p,), between centres, in the boxes' mean size
    are_sure: np.ndarray  # (p,): whether both boxes are, and not just one

    @property
    def scores(self) -> np.ndarray:
        """Above 0 for a pair that passes the threshold."""
        return (2 / 3 * self.jaccard - self.hellinger / 3 - THRESHOLD) * (self.jaccard > 0)


def root_shares(scores: np.ndarray) -> np.ndarray:
    """Class scores as unit vectors, between which distance is Hellinger's."""
    return np.sqrt(scores / scores.sum(axis=1, keepdims=True).clip(1e-12))


def views_of(views: Sequence[Detections]) -> np.ndarray:
    """The view of each box, once they are joined."""
    return np.repeat(np.arange(len(views)), [len(each) for each in views])


def find_candidates(views: Sequence[Detections], layout: Layout) -> Candidates:
    owners, scores = views_of(views), Detections.joined(views).scores
    # Two faint boxes are more likely one mistake than a target.
    is_sure = scores.max(axis=1) >= SURE
    quads = np.concatenate(
        [
            transformed(homography, corners(each.xyxy))
            for each, homography in zip(views, layout.homographies, strict=True)
        ]
    )
    quads = np.nan_to_num(quads).astype(np.float32)
    centres = quads.mean(axis=1)
    radii = np.linalg.norm(quads - centres[:, None], axis=2).max(axis=1)
    near = cKDTree(centres).query_ball_point(centres, 2 * radii)
    first = np.repeat(np.arange(len(near)), [len(each) for each in near])
    second = np.concatenate([[], *near]).astype(int)
    references = layout.references[owners]
    is_possible = (owners[first] != owners[second]) & (references[first] == references[second])
    is_possible &= is_sure[first] | is_sure[second]
    pairs = np.unique(np.sort(np.column_stack([first, second])[is_possible], axis=1), axis=0)
    first, second = pairs.T

    areas = np.array([cv2.contourArea(quad) for quad in quads])
    shared = np.array(
        [cv2.intersectConvexConvex(quads[i], quads[j])[0] for i, j in pairs.tolist()]
    ).clip(0)
    roots = root_shares(scores)
    return Candidates(
        owners,
        pairs,
        shared / (areas[first] + areas[second] - shared).clip(1e-9),
        np.linalg.norm(roots[first] - roots[second], axis=1) / 2**0.5,
        np.linalg.norm(centres[first] - centres[second], axis=1)
        / np.sqrt((areas[first] + areas[second]) / 2).clip(1e-9),
        is_sure[first] & is_sure[second],
    )


def _grouped(found: Candidates, scores: np.ndarray) -> np.ndarray:
    """(n,) group numbers. The best pair left joins two groups, if all their boxes match too.

    Sure boxes choose first, lest a faint double of one take its partner.
    """
    order = np.lexsort((-scores, ~found.are_sure, scores <= 0))[: (scores > 0).sum()]
    ranked = list(map(tuple, found.pairs[order].tolist()))
    matching, groups = set(ranked), list(range(len(found.views)))
    members = [[index] for index in groups]
    for first, second in ranked:
        kept, gone = groups[first], groups[second]
        if all((min(a, b), max(a, b)) in matching for a in members[kept] for b in members[gone]):
            members[kept] += members[gone]
            for index in members[gone]:
                groups[index] = kept
    return np.unique(np.array(groups, int), return_inverse=True)[1]


def greedy(found: Candidates) -> np.ndarray:
    """The paper's method."""
    return _grouped(found, found.scores)


def position_only(found: Candidates) -> np.ndarray:
    return _grouped(found, found.jaccard - LEAST_JACCARD)


def hungarian(found: Candidates) -> np.ndarray:
    """The assignment with the largest sum of the paper's scores, in each pair of views."""
    scores, chosen = found.scores * (1 + 9 * found.are_sure), np.zeros(len(found.pairs))
    passing = np.flatnonzero(scores > 0)
    between = found.views[found.pairs[passing]] @ [found.views.max(initial=0) + 1, 1]
    order = between.argsort(kind="stable")
    for own in np.split(passing[order], np.flatnonzero(np.diff(between[order])) + 1):
        rows, columns = (np.unique(side, return_inverse=True)[1] for side in found.pairs[own].T)
        table = np.zeros((len(own) and rows.max() + 1, len(own) and columns.max() + 1))
        table[rows, columns] = scores[own]
        is_chosen = np.zeros(table.shape, bool)
        is_chosen[linear_sum_assignment(table, maximize=True)] = True
        chosen[own] = scores[own] * is_chosen[rows, columns]
    return _grouped(found, chosen)


def jpda(found: Candidates) -> np.ndarray:
    """Each pair's marginal probability, by Williams and Lau's belief propagation."""
    odds = (
        JPDA_ODDS * (0.1 + 0.9 * found.are_sure) * np.exp(-((found.apart / JPDA_SPREAD) ** 2) / 2)
    )
    # A box's rivals are its other partners in the same view.
    sides = found.pairs * (found.views.max(initial=0) + 1) + found.views[found.pairs[:, ::-1]]
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in sides.T)
    belief = odds
    for _ in range(JPDA_ROUNDS):
        claim = odds / (1 + np.bincount(rows, belief)[rows] - belief)
        belief = odds / (1 + np.bincount(columns, claim)[columns] - claim)
    return _grouped(found, belief / (1 + np.bincount(rows, belief)[rows]) - 0.5)


METHODS: dict[str, Callable[[Candidates], np.ndarray]] = {
    "greedy": greedy,
    "position_only": position_only,
    "hungarian": hungarian,
    "jpda": jpda,
}


def count_associations(
    groups: np.ndarray,
    identities: np.ndarray,
    confidence: np.ndarray,
    views: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """Right decisions, decisions, right pairs, pairs made and true pairs.

    A decision is a sure box of a real target, with another view that `shares[box, view]` says holds
    that target. It is right if its partner there is the same target, or if there is neither. An
    identity below 0 is a false alarm.
    """
    counts, boxes = np.zeros(5, int), np.flatnonzero((identities >= 0) & (confidence >= SURE))
    for view in range(shares.shape[1]):
        partners = np.full(groups.max(initial=0) + 1, -2)
        partners[groups[views == view]] = identities[views == view].clip(-1)
        asked = boxes[views[boxes] != view]
        partner = partners[groups[asked]]
        has_twin = np.isin(identities[asked], identities[views == view])
        is_same, is_paired = partner == identities[asked], partner > -2
        is_decision = shares[asked, view] | is_paired
        is_right = is_decision & np.where(has_twin, is_same, ~is_paired)
        counts += [each.sum() for each in (is_right, is_decision, is_same, is_paired, has_twin)]
    return counts
