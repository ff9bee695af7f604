"""How several views lie on one another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perception.camera import PosedCamera
from perception.registration import Registration, transformed

Size = tuple[int, int]
GRID = 32
POSE_SLACK = 0.12  # of a view's width; a homography further than this from the poses' is wrong


@dataclass(frozen=True)
class Layout:
    sizes: Sequence[Size]
    references: np.ndarray  # (views,): the view that each is laid on, which may be itself
    homographies: np.ndarray  # (views, 3, 3), from each view to its reference

    def between(self, source: int, target: int) -> np.ndarray:
        return np.linalg.solve(self.homographies[target], self.homographies[source])


def lay_out(
    sizes: Sequence[Size], links: Mapping[tuple[int, int], Registration], first: int
) -> Layout:
    """Grow outwards from view `first` along the best links. A view with none stands alone."""
    references, homographies = np.full(len(sizes), -1), np.tile(np.eye(3), (len(sizes), 1, 1))
    best_first = sorted(links, key=lambda pair: -len(links[pair].pairs))
    for root in (first, *range(len(sizes))):
        if references[root] < 0:
            references[root] = root
        while reaching := [pair for pair in best_first if (references[list(pair)] < 0).sum() == 1]:
            (new, known), step = reaching[0], links[reaching[0]].homography
            if references[known] < 0:
                new, known, step = known, new, np.linalg.inv(step)
            references[new], homographies[new] = references[known], homographies[known] @ step
    return Layout(sizes, references, homographies)


def _shared_ground(
    source: PosedCamera, target: PosedCamera, ground_down: float
) -> tuple[np.ndarray, np.ndarray]:
    """Those points of a grid over one view that the other sees too, in each one's pixels."""
    steps = (np.arange(GRID) + 0.5) / GRID
    grid = np.stack(np.meshgrid(steps, steps), axis=-1) * source.lens.size
    there = target.to_pixels(source.on_level(grid, ground_down))
    is_shared = ((there >= 0) & (there <= target.lens.size)).all(axis=-1)
    return grid[is_shared], there[is_shared]


def overlap(source: PosedCamera, target: PosedCamera, ground_down: float) -> float:
    return len(_shared_ground(source, target, ground_down)[0]) / GRID**2


def gap_from_poses(
    found: Registration, source: PosedCamera, target: PosedCamera, ground_down: float
) -> float:
    """The mean distance over the overlap, in pixels, from where the ground would put a point."""
    here, there = _shared_ground(source, target, ground_down)
    gaps = np.linalg.norm(transformed(found.homography, here) - there, axis=-1)
    return float(np.nan_to_num(gaps.mean(), nan=np.inf)) if len(gaps) else np.inf
