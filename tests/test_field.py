"""The field, its rules, the line, and the agents that drive it."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import gymnasium
import numpy as np
import pytest

import envs  # noqa: F401
from agents.road import Driver, blind, oracle
from envs.crossings import MIN_WARNING_M
from envs.field_settings import CARRIER
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.field import build_field
from perception.segmentation.classes import CLASSES, ROAD
from perception.segmentation.line import centroid_line, edge_line
from scenarios.field_road.scores import needless_stops
from scenarios.field_road.settings import Settings
from scenarios.field_road.views import RANGES_M, ride

SETTINGS = Settings()
CAMERA = SETTINGS.ground_camera
SEEN = {"image": np.zeros((512, 512, 3), np.uint8)}


def drawn_road(offset=0.0, slope=0.0, bend=0.0, rise=0.0):
    """A mask of a road 1 m wide, and its centre line."""
    x = np.linspace(0.3, 4.5, 200)
    y, normal = offset + slope * x + bend * x**2, np.arctan(slope + 2 * bend * x)
    edges = [
        np.column_stack([x - side * np.sin(normal), y + side * np.cos(normal)])
        for side in (-0.5, 0.5)
    ]
    outline = np.vstack([edges[0], edges[1][::-1]])
    outline = outline[outline[:, 0] > 0.3]
    pixels = CAMERA.from_ground(outline, rise * outline[:, 0] ** 2)
    mask = cv2.fillPoly(
        np.zeros((512, 512), np.uint8), [(pixels * 16).astype(np.int32)], ROAD, shift=4
    )
    return mask, np.interp(RANGES_M, x, y)


def drive(agent, seed, **arguments):
    env = gymnasium.make("Skyloop/FieldRoad-v0", observation="state", **arguments)
    (state, _), infos, has_ended = env.reset(seed=seed), [], False
    while not has_ended:
        state, _, terminated, truncated, info = env.step(agent(state))
        infos.append(info)
        has_ended = terminated or truncated
    return {key: np.array([each[key] for each in infos]) for key in info}


def test_the_camera_is_the_papers():
    assert CAMERA.height_m == pytest.approx(0.8)
    assert CAMERA.to_ground(np.array([[255.5, 255.5]]))[0] == pytest.approx(
        [0.8 / np.tan(np.radians(15)), 0]
    )
    assert CAMERA.lens.matrix.diagonal()[:2] == pytest.approx([640 * 512 / 1280, 640 * 512 / 720])


@pytest.mark.parametrize("seed", range(6))
def test_both_lines_are_right_on_level_road(seed):
    mask, truth = drawn_road(*np.random.default_rng(seed).uniform(-1, 1, 3) * [0.15, 0.15, 0.06])
    assert centroid_line(mask, CAMERA).offset(RANGES_M) == pytest.approx(truth, abs=0.025)
    assert edge_line(mask, CAMERA).offset(RANGES_M) == pytest.approx(truth, abs=0.008)


@pytest.mark.parametrize("rise", [-0.012, 0.015])
def test_only_our_line_is_right_on_a_slope(rise):
    mask, truth = drawn_road(0.1, 0.1, 0.07, rise)
    paper, ours = (
        np.abs(find(mask, CAMERA).offset(RANGES_M) - truth).max()
        for find in (centroid_line, edge_line)
    )
    assert ours < 0.025 < 0.05 < paper


@pytest.mark.parametrize(
    ("box", "name", "speed"),
    [
        (np.s_[0:0], "person", 1),
        (np.s_[:], "vegetation", 0),
        (np.s_[20:320, 230:290], "person", 0),
        (np.s_[200:320, 230:290], "obstacle", 0),
        (np.s_[300:320, 230:260], "obstacle", 1),  # a pebble
        (np.s_[20:320, 400:460], "livestock", 1),  # beside the road
        (np.s_[100:215, 245:265], "person", 1),  # still far off
    ],
)
def test_the_carrier_stops_for_what_is_in_its_way_or_with_no_road(box, name, speed):
    mask, _ = drawn_road()
    mask[box] = CLASSES.index(name)
    assert Driver(lambda _: mask, CAMERA, 0.5, 2.0)(SEEN)[0] == speed


def test_a_field_shows_every_class_and_its_masks_ignore_shadows():
    field = build_field(1, SETTINGS.conditions(1))
    flat = replace(field.world, scene=replace(field.world.scene, has_shadows=False))
    shadowed, clear = (
        list(
            ride(
                EmbeddedBackend(world, design=CARRIER),
                field.route,
                field.actors,
                SETTINGS,
                1,
                20,
                False,
            )
        )
        for world in (field.world, flat)
    )
    assert np.unique([view.mask for view in clear]).tolist() == list(range(11))
    assert all((a.mask == b.mask).all() for a, b in zip(shadowed, clear, strict=True))
    assert any(
        (a.image != b.image).any(axis=2).mean() > 0.2 for a, b in zip(shadowed, clear, strict=True)
    )
    level = [view for view in clear if view.is_level and np.isfinite(view.line).all()]
    errors = [edge_line(view.mask, CAMERA).offset(RANGES_M) - view.line for view in level]
    assert np.abs(errors).mean() < 0.01


@pytest.mark.parametrize(("seed", "suite"), [(0, "standard"), (1, "standard"), (2, "hard")])
def test_the_oracle_waits_and_arrives_and_the_blind_do_not(seed, suite):
    steps = drive(oracle, seed, suite=suite)
    assert (steps["event"][-1], steps["walker_hit"].any(), needless_stops(steps)) == (
        "goal",
        False,
        0,
    )
    assert np.abs(steps["offset_m"]).max() < 0.1
    assert (steps["speed_mps"][10:] == 0).sum() > 40
    assert drive(blind, seed, suite=suite)["event"][-1] in ("off_road", "collision")


@pytest.mark.parametrize("speed", [1.5, 2, 5])
def test_walkers_give_fair_warning_and_are_hit_by_a_carrier_that_ignores_it(speed):
    steps = drive(
        lambda state: [1, oracle(state)[1]],
        0,
        speed=speed,
        interventions=True,
        field={"crossings": 6},
    )
    appears = np.flatnonzero(np.diff(steps["clear_m"]) < -0.2 * speed) + 1
    assert len(appears) >= 3
    assert steps["clear_m"][appears].min() >= MIN_WARNING_M
    assert steps["walker_hit"].sum() >= 2


def test_nobody_walks_into_a_carrier_that_stands_in_their_way():
    def pushy(state):
        return [float(state[4] > 0.45), oracle(state)[1]]

    assert "collision" not in drive(pushy, 0, speed=1, field={"crossings": 6})["event"]


def test_a_stop_with_nothing_ahead_is_needless():
    speeds = np.array([0, 0, 2, 2, 0, 0, 2, 2, 2, 0, 0.0])
    steps = {
        "time_s": np.arange(11.0),
        "speed_mps": speeds,
        "event": np.full(11, ""),
        "clear_m": np.array([10] * 8 + [2] * 3),
    }
    assert needless_stops(steps) == 1


def test_a_quick_run_reports_the_papers_tables(skyloop):
    arguments = ("--quick", "--seeds", "1", "--workers", "1", "--set", "views=14", "--out", "out")
    assert skyloop("run", "field_road", *arguments)[0] == 0
    systems = json.loads(Path("out/run.json").read_text())["systems"]
    assert {"miou", "pixel_accuracy", "line_error_max", "deviation_rms_m"} < systems["large"].keys()
    assert [each["success_rate"]["value"] for each in systems.values()] == [1, 1, 1, 0]
    assert systems["best"]["miou"]["value"] > systems["large"]["miou"]["value"] > 0.55
    assert all(Path(f"out/tables/table{number}.tex").exists() for number in (4, 5, 6, 7))
