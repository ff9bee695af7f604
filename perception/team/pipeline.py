"""The paper's pipeline for a team: register neighbours, associate, and fuse."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from perception.camera import PosedCamera
from perception.detection.boxes import Detections
from perception.fusion import switched
from perception.registration import (
    Detector,
    Features,
    Registration,
    RegistrationError,
    find_features,
    register_features,
)
from perception.team.association import find_candidates, greedy
from perception.team.decisions import Fused, fuse
from perception.team.layout import POSE_SLACK, Layout, gap_from_poses, lay_out


@dataclass(eq=False)
class Shot:
    """One drone's image, with its own idea of where it was."""

    image: np.ndarray
    camera: PosedCamera
    ground_down: float
    detector: Detector = "surf"
    _links: dict["Shot", Registration | None] = field(default_factory=dict, repr=False)

    @cached_property
    def features(self) -> Features:
        return find_features(self.image, self.detector)

    def registered_on(self, other: "Shot") -> Registration | None:
        """None if it fails. The poses only veto a fit, as to the roofs or the next parked car."""
        if other not in self._links:
            self._links[other] = None
            with suppress(RegistrationError):
                found = register_features(self.features, other.features)
                gap = gap_from_poses(found, self.camera, other.camera, self.ground_down)
                self._links[other] = found if gap < POSE_SLACK * other.image.shape[1] else None
        return self._links[other]


def neighbour_links(shots: Sequence[Shot]) -> dict[tuple[int, int], Registration | None]:
    """Each view on its neighbour towards the middle."""
    pairs = [(a, b) if a < len(shots) // 2 else (b, a) for a, b in pairwise(range(len(shots)))]
    return {(a, b): shots[a].registered_on(shots[b]) for a, b in pairs}


def team_layout(shots: Sequence[Shot]) -> Layout:
    links = {pair: found for pair, found in neighbour_links(shots).items() if found}
    return lay_out([shot.camera.lens.size for shot in shots], links, len(shots) // 2)


def paper_fusion(views: Sequence[Detections], layout: Layout) -> Fused:
    return fuse(views, layout, greedy(find_candidates(views, layout)), switched)
