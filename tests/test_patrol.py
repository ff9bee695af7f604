"""The patrol's environment, its scores and its report."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from agents.patrol import BestTeam, sweep
from envs.patrol import parallel_env
from envs.patrol_settings import DownCamera
from perception.patrol.designs import CLASSES
from scenarios.harness.detection import lens_of
from scenarios.multi_drone_patrol.scores import score_search
from tests.test_detection import cocoeval

SMALL = {"district": {"length_m": 10.0, "breadth_m": 20.0}, "camera": {"width": 64, "height": 48}}


def observations(steps, **arguments):
    env = gymnasium.make("Skyloop/Patrol-v0", **SMALL | arguments)
    seen = [env.reset(seed=0)[0]]
    for _ in range(steps):
        seen.append(env.step(np.zeros(env.action_space.shape))[0])
    return seen


def test_pettingzoo_accepts_it():
    parallel_api_test(parallel_env(dropout_s=1.0, **SMALL), num_cycles=30)
    parallel_seed_test(lambda: parallel_env(**SMALL), num_cycles=10)


def test_the_link_loses_and_delays_all_but_the_middle_drones_messages():
    heard = np.array([each["heard"][:, 0] for each in observations(25, link_loss=0.5, drones=5)])
    assert heard[:, 2].all() and 0.35 < np.delete(heard, 2, axis=1).mean() < 0.65
    late = observations(3, link_delay=1.0, dropout_s=1.5)
    assert [each["heard"][:, 0].tolist() for each in late] == [
        [0, 1, 0],
        [0, 1, 0],
        [1, 1, 1],
        [0, 1, 1],
    ]
    assert late[2]["age"][:, 0].tolist() == [1, 0, 1] and not late[3]["image"][0].any()


@pytest.mark.parametrize("drones", [1, 16])
def test_a_team_of_any_size_sweeps_its_strip(drones):
    env = gymnasium.make("Skyloop/Patrol-v0", observation="state", drones=drones, **SMALL)
    (observation, info), has_ended = env.reset(seed=1), False
    while not has_ended:
        observation, _, terminated, truncated, info = env.step(sweep(observation))
        has_ended = terminated or truncated
    assert info["event"] == "goal" and abs(info["offset_m"]) < 1


def test_a_report_finds_the_nearest_target_of_its_class_at_the_time():
    targets = np.array(
        [
            [0, 1, 0, 0, 0, 1],
            [0, 2, 4, 10, 0, 1],
            [1, 1, 0, 0, 0, 2],
            [1, 3, 0, 50, 0, 2],
            [2, 3, 0, 55, 0, 2],
        ],
        float,
    )
    reports = np.array(
        [[2, 1, 0, 0], [2, 10, 0, 0], [2, 50, 0, 0], [3, 0, 1, 0], [3, 55, 0, 0]], float
    )
    search = score_search(targets, reports)
    assert (search.due, search.delays_s, search.repeats) == (3, [1, 2], 1)
    assert (search.false_reports.tolist(), search.missed.tolist()) == (
        [[10, 0], [50, 0]],
        [[10, 0]],
    )


@pytest.mark.parametrize(("scores", "drops"), [([0.45, 0.4], True), ([0.8, 0.05], False)])
def test_a_drone_goes_to_look_at_a_target_that_is_disputed(scores, drops):
    def model(_):
        return np.array([[28.0, 20, 36, 28]]), np.array([[*scores, *[0] * (len(CLASSES) - 2)]])

    settings = SMALL | {"drones": 1, "speed": 0.5}
    env = gymnasium.make("Skyloop/Patrol-v0", **settings)
    team = BestTeam(model, lens_of(DownCamera(64, 48)), 30.0)
    observation, heights = env.reset(seed=0)[0], []
    team.reset()
    for _ in range(8):
        observation = env.step(team(observation))[0]
        heights.append(observation["altimeter"].min())
    assert (min(heights) < 26) == drops


def test_a_quick_run_reports_the_papers_tables_and_pycocotools_agrees(skyloop):
    Path("m.py").write_text("def nothing(image): return []")
    systems = [f"--agent={name}" for name in ("paper", "best", "oracle", "blind")]
    assert (
        skyloop(
            "run",
            "multi_drone_patrol",
            "--quick",
            *systems,
            "--model=m.py:nothing",
            "--out=out",
            "--workers=1",
        )[0]
        == 0
    )
    result = json.loads(Path("out/run.json").read_text())
    for name in ("single", "fused"):
        assert cocoeval("out/coco/truth.json", f"out/coco/{name}.json")[1] == pytest.approx(
            result["metrics"][f"map50_{name}"]["value"], abs=1e-6
        )
    found = {name: each["targets_found"]["value"] for name, each in result["systems"].items()}
    assert (
        found["oracle"] > 0.9
        and min(found["improved"], found["best"]) > 0.4
        and found["blind"] == found["m:nothing"] == 0
    )
    assert (
        result["metrics"]["map50_single"]["value"] > 0.5
        and result["metrics"]["association_accuracy"]["value"] > 0.8
    )
    assert {f"table{number}.tex" for number in range(2, 8)} <= {
        path.name for path in Path("out/tables").iterdir()
    }
    assert skyloop("replay", "out", "best-0")[0] == 0
