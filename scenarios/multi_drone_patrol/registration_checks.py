"""Hold registrations against the ground's true homography."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import get_args

import numpy as np

from perception import registration
from perception.team.layout import gap_from_poses, overlap
from perception.team.pipeline import neighbour_links
from scenarios.harness.offline import Stopwatch
from scenarios.multi_drone_patrol.views import View

WRONG_PX = 8.0  # a homography this far from the ground's own is wrong


def check_links(views: Sequence[View]) -> Iterator[np.ndarray]:
    """For each pair of neighbours: 1, failed, used though wrong, and its overlap."""
    for (source, target), found in neighbour_links([view.shot for view in views]).items():
        ours, theirs = views[source].true_camera, views[target].true_camera
        down = views[source].shot.ground_down
        is_wrong = found is not None and gap_from_poses(found, ours, theirs, down) > WRONG_PX
        yield np.array([1, found is None, is_wrong, overlap(theirs, ours, down)])


def try_schemes(source: View, target: View, timed: Stopwatch) -> Iterator[tuple[str, np.ndarray]]:
    """For each scheme of Table 5: 1, succeeded, pairs, RMSE, and distance from the truth."""
    cameras = source.true_camera, target.true_camera
    for detector in get_args(registration.Detector):
        with timed(f"features/{detector}"):
            ours, theirs = (
                registration.find_features(view.shot.image, detector) for view in (source, target)
            )
        for matcher in get_args(registration.Matcher):
            row = np.array([1.0, 0, 0, 0, 0])
            with suppress(registration.RegistrationError):
                with timed(f"matching/{detector}/{matcher}"):
                    found = registration.register_features(ours, theirs, matcher)
                gap = gap_from_poses(found, *cameras, source.shot.ground_down)
                row[1:] = (1, len(found.pairs), found.rmse_px, gap) if gap <= WRONG_PX else 0
            yield f"{detector}/{matcher}", row
