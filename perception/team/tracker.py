"""Our own fusion: every view, at every instant, adds to one map of targets on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from perception.camera import PosedCamera
from perception.detection.boxes import Detections, clipped
from perception.team.alignment import Correction, align
from perception.team.association import root_shares
from perception.team.decisions import Fused, box_round, edge_middles, within

SEARCH_M = 7.0
CUT_WEIGHT = 0.01  # of an edge that is only where the frame ends
FORGET_S = 2.0
SLOWEST_MPS = 0.7  # anything slower is taken to stand still
# Chosen on training seeds.
GATE, CLASS_COST, MISS_WEIGHT, DOUBT = 5.0, 1.2, 0.4, 0.2
SURE_LEAD, NOW_LEAD = 8.0, 4.0
OWN_SCORE, OWN_BOX, ADDED_TRUST = 0.3, 0.7, 0.6


@dataclass(frozen=True)
class Kinds:
    """What is generally known of each class."""

    heights_m: np.ndarray
    top_speeds_mps: np.ndarray


def _track_type(classes: int) -> np.dtype[np.void]:
    return np.dtype([
        ("number", int),
        ("edges", float, 4),  # a box on the ground, in the map's axes, m
        ("firmness", float, 4),  # the weight behind each edge
        ("velocity", float, 2),
        ("expected", float, 4),  # the edges before this instant's views
        ("expected_firmness", float, 4),
        ("evidence", float, classes),  # summed scores
        ("looks", float),  # summed weights, of sightings and of misses
        ("instants", int),  # at which it was seen, before this one
        ("seen_s", float),
        ("unseen_s", float),  # between its last sighting and this instant
    ])  # fmt: skip


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:, :2] + edges[:, 2:]) / 2


def _by_axis(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean over each pair of opposite edges."""
    return _centres(values * weights) / _centres(weights)


class Tracker:
    """The map's axes are along and across `heading`, as the cameras' are, so boxes stay boxes."""

    def __init__(
        self, kinds: Kinds, heading: float, ground_down: float, pose_spread_m: float
    ) -> None:
        self.kinds, self.ground_down = kinds, ground_down
        self.spread_m = max(pose_spread_m, 0.2)
        cos, sin = np.cos(heading), np.sin(heading)
        self.axes = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        self.tracks = np.zeros(0, _track_type(len(kinds.heights_m)))
        self.time_s, self._count, self._instants, self._drift = 0.0, 0, 0, np.zeros(2)

    @property
    def scores(self) -> np.ndarray:
        return self.tracks["evidence"] / (self.tracks["looks"][:, None] + DOUBT)

    @property
    def positions(self) -> np.ndarray:
        """North and east."""
        return _centres(self.tracks["edges"]) @ self.axes[:2, :2].T

    def _levels(self, scores: np.ndarray) -> np.ndarray:
        """A box's middle shows a point halfway up its target, and not on the ground."""
        return self.ground_down - (root_shares(scores) ** 2 @ self.kinds.heights_m)[:, None] / 2

    def _predict(self, time_s: float) -> None:
        tracks = self.tracks = self.tracks[self.tracks["seen_s"] >= time_s - FORGET_S]
        is_moving = np.hypot(*tracks["velocity"].T)[:, None] > SLOWEST_MPS
        tracks["edges"] += np.tile(
            tracks["velocity"] * is_moving * (time_s - self.time_s) - self._drift, 2
        )
        tracks["firmness"] = np.minimum(
            tracks["firmness"], np.where(is_moving | (tracks["instants"][:, None] < 2), 0.15, 0.6)
        )
        tracks["expected"], tracks["expected_firmness"] = tracks["edges"], tracks["firmness"]
        tracks["unseen_s"] = time_s - tracks["seen_s"]
        self.time_s = time_s

    def _assign(
        self, boxes: np.ndarray, tracks: np.ndarray, costs: np.ndarray, count: int
    ) -> np.ndarray:
        """Each box's track, cheapest first, or -1."""
        chosen, taken = [-1] * count, set()
        order = np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()]
        for box, track in zip(boxes[order].tolist(), tracks[order].tolist(), strict=True):
            if chosen[box] < 0 and track not in taken:
                chosen[box] = track
                taken.add(track)
        return np.array(chosen, int)

    def _match(
        self, found: Detections, edges: np.ndarray, firmness: np.ndarray, slants: np.ndarray
    ) -> tuple[Correction, np.ndarray]:
        centres, known = _centres(edges), _centres(self.tracks["edges"])
        low, high = centres.min(axis=0, initial=np.inf), centres.max(axis=0, initial=-np.inf)
        near = np.flatnonzero(((known > low - SEARCH_M) & (known < high + SEARCH_M)).all(axis=1))
        pairs = cKDTree(centres).sparse_distance_matrix(
            cKDTree(known[near]), SEARCH_M, output_type="ndarray"
        )
        box, track = pairs["i"], near[pairs["j"]]
        theirs = self.tracks[track]
        weights = firmness[box] * np.minimum(theirs["firmness"] / 0.05, 1)
        likeness = (root_shares(found.scores)[box] * root_shares(theirs["evidence"])).sum(axis=1)
        sureness = np.sqrt(found.confidence[box] * theirs["evidence"].max(axis=1) / theirs["looks"])
        gaps = _by_axis(theirs["edges"] - edges[box], weights)
        is_placed = (_centres(weights) > 0.3).all(axis=1)
        correction = align(
            centres[box], gaps, likeness**2 * sureness * is_placed, 1.4 * self.spread_m
        )

        moved = edges + np.tile(correction.apply(centres) - centres, 2)
        misfit = _by_axis(np.abs(theirs["edges"] - moved[box]), weights)
        extents = (edges[:, 2:] - edges[:, :2])[box]
        heights = (root_shares(found.scores) ** 2 @ self.kinds.heights_m * slants)[box, None]
        unsure_m = self.spread_m / (1 + 4 * correction.support)
        spreads = 0.15 + 0.05 * extents + 0.15 * heights + unsure_m
        costs = np.linalg.norm(misfit / spreads, axis=1) + CLASS_COST * (1 - likeness)
        # What was seen only once may be moving at any speed that its class can.
        reach_m = self.kinds.top_speeds_mps[found.labels[box]] * theirs["unseen_s"]
        is_fresh = (
            (theirs["instants"] == 1)
            & (theirs["seen_s"] < self.time_s)
            & (likeness > 0.7)
            & (sureness > 0.25)
        )
        travelled = np.linalg.norm(misfit, axis=1) / reach_m.clip(1e-9)
        costs = np.where(is_fresh & (travelled < 1), np.minimum(costs, GATE - 1 + travelled), costs)
        # Sure boxes and tracks choose first, and so do those that another view has just shown.
        ranks = np.where(
            costs < GATE,
            costs - sureness * (SURE_LEAD + NOW_LEAD * (theirs["seen_s"] == self.time_s)),
            np.inf,
        )
        return correction, self._assign(box, track, ranks, len(found))

    def _absorb(
        self, found: Detections, camera: PosedCamera
    ) -> tuple[Correction, np.ndarray, np.ndarray]:
        """Returns the view's correction, each box's track, and whether each box is whole."""
        middles = camera.on_level(edge_middles(found.xyxy) - 0.5, self._levels(found.scores))
        middles = np.nan_to_num(middles[..., :2], nan=1e6)
        edges, size = box_round(middles), np.array(camera.lens.size)
        # The top of a picture is ahead, and its left is to the left.
        is_cut = np.hstack([found.xyxy[:, :2] < 1.5, found.xyxy[:, 2:] > size - 1.5])[
            :, [3, 0, 1, 2]
        ]
        firmness = np.where(is_cut, CUT_WEIGHT, 1.0)
        slants = np.linalg.norm(_centres(edges) - camera.position[:2], axis=1) / max(
            self.ground_down - camera.position[2], 1
        )
        correction, chosen = self._match(found, edges, firmness, slants)
        edges += np.tile(correction.apply(_centres(edges)) - _centres(edges), 2)

        new = np.zeros((chosen < 0).sum(), self.tracks.dtype)
        new["number"], self._count = self._count + np.arange(len(new)), self._count + len(new)
        chosen[chosen < 0] = len(self.tracks) + np.arange(len(new))
        tracks = self.tracks = np.concatenate([self.tracks, new]) if len(new) else self.tracks
        firmness *= (found.confidence / (1 + slants**2)).clip(0.06)[:, None]
        tracks["firmness"][chosen] += firmness
        tracks["edges"][chosen] += (
            (edges - tracks["edges"][chosen]) * firmness / tracks["firmness"][chosen]
        )
        weights = np.where(is_cut.any(axis=1), 0.4, 1.0)
        tracks["evidence"][chosen] += weights[:, None] * found.scores
        tracks["looks"][chosen] += weights
        tracks["seen_s"][chosen] = self.time_s
        return correction, chosen, weights == 1

    def _conclude(self, corrections: Sequence[Correction]) -> None:
        tracks = self.tracks
        is_seen = tracks["seen_s"] == self.time_s
        again = np.flatnonzero(is_seen & (tracks["instants"] > 0))
        old = tracks[again]
        weights = np.minimum(old["expected_firmness"] / 0.05, 1) * (
            old["firmness"] - old["expected_firmness"] + 1e-6
        )
        surprise = _by_axis(old["edges"] - old["expected"], weights) / old["unseen_s"][
            :, None
        ].clip(1e-3)
        carried = old["velocity"] * (np.hypot(*old["velocity"].T)[:, None] > SLOWEST_MPS)
        gain = np.maximum(1 / old["instants"], 0.4)[:, None]
        tracks["velocity"][again] += gain * (carried + surprise - old["velocity"])
        tracks["instants"] += is_seen
        # Views are fitted to the map, so the map leans towards their poses lest it wander.
        self._instants += 1
        shift = np.mean([each.shift for each in corrections] or [0j]) * max(1 / self._instants, 0.2)
        self._drift = np.array([shift.real, shift.imag])

    def _in_view(
        self, camera: PosedCamera, correction: Correction, which: np.ndarray
    ) -> np.ndarray:
        tracks = self.tracks[which]
        middles = correction.undo(edge_middles(tracks["edges"]))
        levels = self._levels(tracks["evidence"])[:, None].repeat(4, axis=1)
        return box_round(camera.to_pixels(np.concatenate([middles, levels], axis=2)) + 0.5)

    def update(
        self, time_s: float, views: Sequence[Detections], cameras: Sequence[PosedCamera]
    ) -> Fused:
        """Take in one instant's views. Neighbours should follow one another."""
        self._predict(time_s)
        cameras = [replace(camera, pose=self.axes.T @ camera.pose) for camera in cameras]
        absorbed = [self._absorb(*each) for each in zip(views, cameras, strict=True)]
        self._conclude([correction for correction, _, _ in absorbed])
        centres = np.column_stack(
            [_centres(self.tracks["edges"]), np.full(len(self.tracks), self.ground_down)]
        )
        missed = []
        for camera, (_, chosen, _) in zip(cameras, absorbed, strict=True):
            reach = np.abs(2 * camera.to_pixels(centres) / camera.lens.size - 1).max(axis=1)
            reach[chosen] = np.inf
            self.tracks["looks"][reach < 0.9] += MISS_WEIGHT
            missed.append(np.flatnonzero(reach < 1.2))
        scores, own, added = self.scores, [], []
        for found, camera, (correction, chosen, is_whole), absent in zip(
            views, cameras, absorbed, missed, strict=True
        ):
            gaps = clipped(self._in_view(camera, correction, chosen), camera.lens.size) - found.xyxy
            is_close = is_whole & (
                np.abs(gaps) < 0.25 * np.tile(found.xyxy[:, 2:] - found.xyxy[:, :2], 2)
            ).all(axis=1)
            refined = found.xyxy + np.where(is_close[:, None], (1 - OWN_BOX) * gaps, 0)
            own.append(
                Detections(refined, OWN_SCORE * found.scores + (1 - OWN_SCORE) * scores[chosen])
            )
            trust = ADDED_TRUST * (correction.support + 0.3) / (correction.support + 1)
            added.append(
                within(
                    Detections(self._in_view(camera, correction, absent), trust * scores[absent]),
                    camera.lens.size,
                )
            )
        return Fused(
            own, added, np.concatenate([np.empty(0, int), *(chosen for _, chosen, _ in absorbed)])
        )
