"""The Gabor layer, the followers, and the air-to-air report."""

import json
from pathlib import Path

import cv2
import gymnasium
import numpy as np
import pytest
import torch

from agents.formation import BestFollower, PaperFollower
from envs.formation_settings import NoseCamera
from perception.aircraft.designs import DESIGNS
from perception.aircraft.sift import POOLINGS, SiftDetector
from perception.aircraft.wingspan import span_px
from perception.detection.boxes import Detections
from perception.networks import gabor
from perception.networks.detectors import Yolo
from perception.training import sift
from scenarios.air_to_air.scenario import SCENARIO
from scenarios.air_to_air.scores import identity_switches
from scenarios.harness.detection import lens_of
from scenarios.harness.training import job_for
from tests.test_detection import squares


def test_the_filters_have_the_published_values():
    level, slanted = gabor.gabor_filters(3)[:2]
    np.testing.assert_allclose(
        level, [[0, 0.9089, 0], [0.0622, 1, 0.0622], [0, 0.9089, 0]], atol=1e-4
    )
    np.testing.assert_allclose(
        slanted, [[0, 0.6975, 0.8967], [0.6975, 1, 0.6975], [0.8967, 0.6975, 0]], atol=1e-4
    )
    assert gabor.gabor_filters(1).flatten().tolist() == [1] * 4


def test_the_layer_learns_a_quarter_of_the_weights_with_the_right_gradient():
    layer = torch.nn.Conv2d(4, 8, 3, bias=False)
    gabor.modulate(layer)
    ((name, learned),) = layer.double().named_parameters()
    assert learned.shape == (2, 4, 3, 3)
    torch.testing.assert_close(layer.weight[5], learned[1] * gabor.gabor_filters(3)[1])
    image = torch.rand(1, 4, 5, 5, dtype=torch.double)
    assert torch.autograd.gradcheck(
        lambda weights: torch.func.functional_call(layer, {name: weights}, image), learned
    )


def test_folding_changes_no_output_and_can_be_undone():
    network, image = Yolo(DESIGNS["gdcn"], "compact", 2, False).eval(), torch.rand(1, 3, 64, 64)
    gabor.modulate(network.backbone)
    narrow = Yolo(DESIGNS["narrow"], "compact", 2, False)
    assert sum(map(torch.numel, network.backbone.parameters())) == pytest.approx(
        sum(map(torch.numel, narrow.backbone.parameters())), rel=0.01
    )
    before = network(image)
    gabor.fold(network)
    assert not any("parametriz" in name for name in network.state_dict())
    torch.testing.assert_close(network(image), before)
    gabor.modulate(network.backbone)
    torch.testing.assert_close(network(image), before)


def fly(kind, blinded, seconds, **arguments):
    """With true boxes, except at the times for which `blinded` holds."""
    env = gymnasium.make(
        "Skyloop/AirToAir-v0", duration_s=seconds, camera={"width": 256, "height": 144}, **arguments
    )

    def model(_):
        task = env.unwrapped.task
        boxes = task.backend.capture(0, task.settings.camera, boxes_of=(5, 6)).boxes
        found = Detections.of_labels(
            boxes.xyxy * 1.0, np.ones(len(boxes.label)), boxes.label - 5, 2
        )
        return found[: 0 if blinded(task.time_s) else None]

    follower, infos = kind(model, lens_of(NoseCamera(256, 144)), np.eye(3), 15.0, 5.0, 0.2), []
    observation, has_ended = env.reset(seed=1)[0], False
    follower.reset()
    while not has_ended:
        observation, _, terminated, truncated, info = env.step(follower(observation))
        infos.append(info)
        has_ended = terminated or truncated
    return np.array([each["distance_error_m"] for each in infos]), infos[-1]


@pytest.mark.parametrize("kind", [PaperFollower, BestFollower])
def test_with_an_empty_sky_the_follower_holds_its_position(kind):
    assert fly(kind, lambda _: False, 6.0, airspace={"aircraft": 0})[0].max() < 0.3


def test_best_coasts_through_a_gap_and_finds_a_lost_leader_again():
    coasting, stopping = (
        fly(kind, lambda time_s: 5 < time_s < 7, 9.0)[0] for kind in (BestFollower, PaperFollower)
    )
    assert np.abs(coasting[20:]).max() < 0.5 * np.abs(stopping[20:]).max()
    errors, last = fly(BestFollower, lambda time_s: 3 < time_s < 11, 40.0)
    assert errors.max() > 8 and abs(errors[-1]) < 5 and last["tanker_x"] >= 0


@pytest.mark.parametrize("roll_deg", [0, 50, 100])
def test_a_wingspan_is_measured_across_the_horizon(roll_deg):
    image = np.random.default_rng(0).normal(190, 2, (200, 200, 3)).astype(np.uint8)
    image[120:] -= 90
    tip = 40 * np.array([np.cos(np.radians(roll_deg)), np.sin(np.radians(roll_deg))])
    centre = np.array([100.0, 100.0])
    assert (span_px(image, centre, 75) or 0) < 10  # a speck of noise at most
    cv2.line(image, *(tuple(np.rint(centre + each).astype(int)) for each in (tip, -tip)), (60,) * 3)
    assert span_px(image, centre, 75) == pytest.approx(80, abs=3.5)


def test_a_switch_is_a_change_from_the_tanker_to_something_else():
    tanker, receiver = np.full((5, 2), 100.0), np.full((5, 2), 200.0)
    assert (
        identity_switches(
            np.array([[100, 100], [200, 200], [200, 200], [101, 99], [30, 30]]), tanker, receiver
        )
        == 2
    )


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_sift_baseline_tells_two_textures_from_the_background(tmp_path, monkeypatch, pooling):
    monkeypatch.setitem(sift.WORDS, "vlad", 2)  # with a word for each texture, nothing is left over
    data = squares(tmp_path / "set", 40)
    stray = Detections(np.array([[112.0, 112, 127, 127]]), np.ones((1, 2)))
    sift.train(pooling, job_for(SCENARIO), data, lambda _: stray, tmp_path / "m.npz", {})
    for image, truth in map(data.read, (38, 39)):
        found = SiftDetector(
            tmp_path / "m.npz",
            lambda _, box=truth.xyxy: Detections.joined([Detections(box, stray.scores), stray]),
        )(image)
        assert found.labels[0] == truth.labels[0] and found.confidence[0] > found.confidence[1]


def test_a_quick_run_reports_the_papers_table(skyloop):
    assert skyloop("run", "air_to_air", "--quick", "--out=out", "--workers=1")[0] == 0
    systems = json.loads(Path("out/run.json").read_text())["systems"]
    assert systems["gdcn"]["map50"]["value"] > 0.6 and systems["oracle"]["accuracy"]["value"] == 1
    assert min(systems[name]["in_view_rate"]["value"] for name in ("gdcn", "best", "oracle")) > 0.9
    assert Path("out/tables/table1.tex").exists() and Path("out/figures/training.png").exists()
