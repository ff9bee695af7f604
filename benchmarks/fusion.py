"""Fusion: a triple's whole cost, Dempster's rule in batches, and how both pipelines scale."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from pyds import MassFunction

from benchmarks.timing import Result, seconds
from envs.patrol_settings import DownCamera
from envs.rotations import from_angles
from perception import fusion
from perception.camera import PosedCamera
from perception.detection.boxes import Detections
from perception.patrol.designs import KINDS
from perception.team.layout import Layout
from perception.team.pipeline import Shot, paper_fusion, team_layout
from perception.team.tracker import Tracker
from scenarios.harness.detection import lens_of
from scenarios.harness.workers import budget_threads, cores
from scenarios.multi_drone_patrol.scenario import SCENARIO
from scenarios.multi_drone_patrol.views import look, team_stations

STEPS = range(20, 30)
SPACING_PX, BOX_PX, PX_PER_M = 50, 30, 14.8


def _tracked(
    instants: Sequence[tuple[Sequence[Detections], Sequence[PosedCamera]]], heading: float = 0.0
) -> None:
    tracker = Tracker(KINDS, heading, 0.0, 0.6)
    for step, instant in enumerate(instants):
        tracker.update(step / 2, *instant)


def _registered(found: Sequence[Sequence[Detections]], shots: Sequence[Sequence[Shot]]) -> None:
    for views, each in zip(found, shots, strict=True):  # anew, since a shot keeps its features
        paper_fusion(
            views, team_layout([Shot(shot.image, shot.camera, shot.ground_down) for shot in each])
        )


def _triples() -> Result:
    settings, ours, theirs = SCENARIO.settings(), 0.0, 0.0
    model = SCENARIO.load_model("improved", settings)
    for seed, task in SCENARIO.tour(settings, range(2)):
        rng = np.random.default_rng(seed)
        shots = [
            [view.shot for view in look(task, settings, team_stations(settings), step, False, rng)]
            for step in STEPS
        ]
        found = [[model(shot.image) for shot in each] for each in shots]
        posed = [
            (views, [shot.camera for shot in each])
            for views, each in zip(found, shots, strict=True)
        ]
        ours += seconds(partial(_tracked, posed, task.heading))
        theirs += seconds(partial(_registered, found, shots), 1)
    return Result(
        "Register, associate and fuse",
        "triples/s",
        2 * len(STEPS) / ours,
        "The paper's, with SURF",
        2 * len(STEPS) / theirs,
    )


def _dempster() -> Result:
    masses = np.random.default_rng(0).dirichlet(np.ones(8), (20_000, 3))
    sets = [*map(frozenset, "abcdefg"), frozenset("abcdefg")]
    triples = [
        [MassFunction(dict(zip(sets, each, strict=True))) for each in triple]
        for triple in masses[:300].tolist()
    ]
    theirs = seconds(lambda: [first.combine_conjunctive(others) for first, *others in triples])
    return Result(
        "Dempster's rule, in a batch",
        "triples/s",
        len(masses) / seconds(lambda: fusion.dempster(masses)),
        "py_dempster_shafer",
        len(triples) / theirs,
    )


def _crowd(drones: int, boxes: int) -> tuple[float, float]:
    """Boxes a second for each pipeline. Views overlap by half, and grow with their crowds."""
    side, rng = int(boxes**0.5 / 2) * 2, np.random.default_rng(0)
    corners, size = np.indices((side, side)).reshape(2, -1).T * SPACING_PX + 10.0, side * SPACING_PX
    views = [
        Detections.of_labels(
            np.hstack([corners, corners + BOX_PX]) + rng.normal(0, 1, (side**2, 4)),
            np.full(side**2, 0.8),
            np.zeros(side**2, int),
            7,
        )
        for _ in range(drones)
    ]
    shifts = np.tile(np.eye(3), (drones, 1, 1))
    shifts[:, 0, 2] = np.arange(drones) * size / 2
    layout = Layout([(size, size)] * drones, np.zeros(drones, int), shifts)
    lens = lens_of(DownCamera(size, size))
    height_m = lens.matrix[0, 0] / PX_PER_M + 0.75
    cameras = [
        PosedCamera(
            lens, np.column_stack([from_angles(0, -np.pi / 2, 0), [0, shift / PX_PER_M, -height_m]])
        )
        for shift in shifts[:, 0, 2]
    ]
    count = drones * side**2
    return count / seconds(lambda: paper_fusion(views, layout)), 3 * count / seconds(
        lambda: _tracked([(views, cameras)] * 3)
    )


def measure() -> Iterator[Result]:
    budget_threads(cores())
    yield _triples()
    yield _dempster()
    for name, small, large in zip(
        ("The paper's fusion", "Our fusion"), _crowd(3, 100), _crowd(16, 1024), strict=True
    ):
        yield Result(
            f"{name}, 16 drones of 1,024 boxes",
            "boxes/s",
            large,
            "Itself, 3 drones of 100",
            small,
            10 / 12,
        )
