"""Position from landmarks: the geometry, the filter, calibration and the report."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from envs.landmark_settings import GimbalCamera
from envs.rotations import from_angles
from envs.worlds.seaside.landmarks import LANDMARKS
from envs.worlds.studio import chessboard_views
from perception.camera import PosedCamera
from perception.detection.boxes import Detections
from perception.images import encode_image
from perception.localization.designs import CLASSES
from perception.localization.fixes import Fix, Sighting, centre_fix, outline_fixes, outline_points
from perception.localization.navigator import ACCELERATION_MPS2, Navigator
from scenarios.harness.detection import lens_of
from scenarios.visual_localization.training_views import viewpoint

LENS, TOWER = lens_of(GimbalCamera()), np.array([40, -7, -6, 4.2, 4.2, 12])
MAP = np.outer(np.array(CLASSES) == "clock tower", TOWER)
LABEL = CLASSES.index("clock tower")


def sight(angle_deg, yaw=1.0, outline=False):
    position = viewpoint(TOWER[:3] + np.array([1.5, -1, 0]), -30, angle_deg, yaw)
    camera = PosedCamera(
        LENS, np.column_stack([from_angles(0, -np.radians(angle_deg), yaw), position])
    )
    pixels = (
        camera.to_pixels(outline_points(LABEL, TOWER))
        if outline
        else camera.to_pixels(TOWER[None, :3]) + np.array([[-9], [9]])
    )
    box = np.hstack([pixels.min(axis=0), pixels.max(axis=0)]) + 0.5
    found = Detections.of_labels(box[None], np.ones(1), np.array([LABEL]), len(CLASSES))
    return Sighting(found, LENS, camera.pose[:, :3], -30, MAP), position[:2]


def test_the_detectors_classes_are_the_worlds():
    assert CLASSES == LANDMARKS


@pytest.mark.parametrize("angle_deg", [20, 30, 45, 60, 75, 90])
def test_true_image_points_give_the_position_to_a_millimetre(angle_deg):
    sighting, place = sight(angle_deg)
    assert np.abs(centre_fix(sighting) - place).max() < 1e-3
    sighting, place = sight(angle_deg, outline=True)
    assert np.abs(outline_fixes(sighting)[0].place - place).max() < 0.02


def test_a_towers_height_misleads_the_box_centre():
    sighting, place = sight(45, outline=True)
    assert np.hypot(*(centre_fix(sighting) - place)) > 0.4


def test_there_is_no_fix_from_nothing_a_cut_box_a_stranger_or_the_horizon():
    sighting, _ = sight(60)
    cut = Detections(np.array([[0, 100, 40, 160.0]]), sighting.found.scores)
    changes = [
        {"found": Detections.none(10)},
        {"found": cut},
        {"landmarks": 0 * MAP},
        {"rotation": from_angles(0, -0.1, 0)},
        {"rotation": from_angles(0, 0.5, 0)},
    ]
    for each in (replace(sighting, **change) for change in changes):
        assert centre_fix(each) is None and outline_fixes(each) == []


def test_the_filter_is_as_sure_as_it_should_be_and_ignores_a_lookalike():
    rng, distances = np.random.default_rng(0), []
    for _ in range(200):
        navigator, bias, velocity = Navigator(2), rng.normal(0, 0.1, 2), rng.normal(0, 0.1, 2)
        for step in range(20):
            navigator.coast(rng.normal(0, ACCELERATION_MPS2, 2), 0.1)
            place = velocity * step / 10
            fixes = [
                Fix(0, place + bias + rng.normal(0, 0.2, 2), 0.04 * np.eye(2), 0.01 * np.eye(2))
            ]
            navigator.correct(fixes + [replace(fixes[0], label=1, place=place + 30)] * (step > 3))
        gap = navigator.place - place
        distances.append(gap @ np.linalg.solve(navigator.covariance[:2, :2], gap))
    assert 0.91 < np.mean(np.array(distances) < 5.991) < 0.99


def test_the_known_answer_for_opencvs_chessboards(skyloop, real_data):
    status, output, _ = skyloop("calibrate", real_data("chessboards"), "--board", "9x6", "--json")
    found = json.loads(output)
    assert status == 0 and found["rms_px"] < 0.45
    np.testing.assert_allclose(
        [found[key] for key in ("fx", "fy", "cx", "cy")],
        [535.916, 535.916, 342.283, 235.571],
        rtol=0.005,
    )


def test_rendered_boards_give_the_camera_and_bad_sets_are_named(skyloop):
    for number, image in enumerate(chessboard_views(GimbalCamera(), 14)):
        Path(f"{number:02}.png").write_bytes(encode_image(image, ".png"))
    assert skyloop("calibrate", ".", "--board", "9x6")[0] == 0
    stored = cv2.FileStorage("camera.yaml", cv2.FILE_STORAGE_READ)
    assert stored.getNode("camera_matrix").mat()[0, 0] == pytest.approx(
        LENS.matrix[0, 0], rel=0.005
    )
    assert stored.getNode("distortion_coefficients").mat()[0, 0] == pytest.approx(
        LENS.distortion[0], abs=0.02
    )
    Path("blank.png").write_bytes(encode_image(0 * image, ".png"))
    Path("small.png").write_bytes(encode_image(image[::2, ::2], ".png"))
    for files, cause in (
        (["00.png", "blank.png"], "shows in: blank.png"),
        (["00.png", "small.png"], "256×192: small.png"),
        (["00.png"] * 3, "tilt it"),
    ):
        status, _, errors = skyloop("calibrate", *files, "--board", "9x6")
        assert (status, cause in errors) == (2, True), errors


def test_a_quick_run_reports_the_papers_tables(skyloop):
    assert skyloop("run", "visual_localization", "--quick", "--out=out", "--workers=1")[0] == 0
    result = json.loads(Path("out/run.json").read_text())
    values = {
        name: {key: metric["value"] for key, metric in each.items()}
        for name, each in result["systems"].items()
    }
    assert values["full"]["ap50"] > 0.8 and values["full"]["error_m_90"] < 0.5
    assert (
        values["best"]["error_m_45"] < values["full"]["error_m_45"]
        and values["best"]["success_rate"] == 1
    )
    assert values["oracle"]["deviation_rms_m"] < 0.3
    assert {f"table{number}.tex" for number in (1, 2, 3)} <= {
        path.name for path in Path("out/tables").iterdir()
    }
