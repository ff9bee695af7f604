import gzip
import json

import cv2
import numpy as np
import pytest

from agents.trail import Follower
from perception.images import encode_image, read_image
from perception.onnx_model import SHIPPED, open_onnx
from perception.trail.data import read_trail_set
from perception.trail.estimates import TURNS, interpret, mean_fusion, product_fusion
from perception.trail.features import FEATURES
from perception.trail.model import SHIPPED_MODELS, TrailModel


def test_fusion_gives_the_papers_examples():
    first = np.array([[0.0123, 0.1526, 0.8351], [0.4583, 0.4312, 0.1105]])
    second = np.array([[0.0025, 0.3418, 0.6557], [0.2635, 0.7014, 0.0351]])
    expected = [[3.075e-5, 0.0522, 0.5476], [0.1208, 0.3024, 0.0039]]
    np.testing.assert_allclose(product_fusion(first, second), expected, rtol=0.01)
    np.testing.assert_allclose(mean_fusion(first, second)[0], [0.0074, 0.2472, 0.7454])


def test_the_shipped_2cdnn_is_the_product_of_its_columns():
    image = np.random.default_rng(0).integers(0, 255, (9, 16, 3), np.uint8)
    estimate = TrailModel(open_onnx(SHIPPED_MODELS["2cdnn"]))(image)
    product = product_fusion(estimate.columns["rgb"], estimate.columns["equalised_edges"])
    np.testing.assert_allclose(estimate.turns, product / product.sum(), atol=1e-5)


def test_feature_maps_keep_edges_and_ignore_exposure():
    step = np.full((20, 20, 3), 60, np.uint8)
    step[:, 10:] = 70
    assert all(feature(step).shape == step.shape for feature in FEATURES.values())
    assert np.flatnonzero(FEATURES["edges"](step)[5, :, 0] != 128).tolist() == [8, 9, 10, 11]
    np.testing.assert_array_equal(
        FEATURES["equalised_edges"](step), FEATURES["equalised_edges"](step * 3)
    )


@pytest.mark.parametrize(
    ("output", "label", "turn"),
    [
        ([0.1, 0.2, 0.7], "right", 1),
        (np.float32([[0.8, 0.1, 0.1]]), "left", -1),
        (([0, 1, 0], [1, 0, 0]), "straight", -1),
        (0.5, "right", 1),
        ([-0.1], "straight", -1),
    ],
)
def test_every_form_of_model_steers(output, label, turn):
    assert interpret(output).label == label
    assert np.sign(Follower(lambda _: output, None)({"image": None})[2]) == turn


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ([2.0, -1, 0.3], "softmax"),
        ([0.5, 0.5], "2 numbers"),
        ([np.nan] * 3, "finite"),
        (None, "None"),
    ],
)
def test_other_outputs_are_refused(output, message):
    with pytest.raises(ValueError, match=message):
        interpret(output)


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_an_idsia_folder_is_read_with_its_litter(tmp_path):
    good = {
        "001/videos/lc/a.mp4.frames/00000001.jpg": "right",
        "001/videos/sc/a.mp4.frames/frame0.JPG": "straight",
        "003/Videos/RC/b.frames/frame1.jpg": "left",
        "005/videos/rc/c.frames/frame2.jpg": "left",
    }
    litter = [
        "001/videos/lc/a.mp4.frames/._00000001.jpg",
        "__MACOSX/001/videos/lc/a.mp4.frames/00000001.jpg",
        "001/videos/lc/Thumbs.db",
        "013/videos/01/frames/frame0.jpg",
        "014/videos/05/videos/sc/d.frames/frame0.jpg",
    ]
    touch(tmp_path, [*good, *litter])
    (tmp_path / "001" / "loop").symlink_to(tmp_path)
    found = read_trail_set(tmp_path)
    names = [path.relative_to(tmp_path).as_posix() for path in found.paths]
    assert dict(zip(names, np.array(TURNS)[found.turns], strict=True)) == good
    assert [list(found.split(s).groups) for s in ("train", "validation", "test")] == [
        ["001"] * 2,
        ["005"],
        ["003"],
    ]


def test_the_real_idsia_paths_get_their_published_labels(tmp_path, real_data):
    lines = [
        line
        for file in real_data("idsia_paths").glob("*.gz")
        for line in gzip.decompress(file.read_bytes()).decode().splitlines()
    ]
    listed = dict(line.rsplit(" ", 1) for line in sorted(lines)[::40])
    touch(tmp_path, listed)
    found = read_trail_set(tmp_path)
    assert len(found) == sum(not name.startswith(("013", "014")) for name in listed)
    pairs = {
        (listed[path.relative_to(tmp_path).as_posix()], TURNS[turn])
        for path, turn in zip(found.paths, found.turns, strict=True)
    }
    assert pairs == {
        ("0", "right"),
        ("1", "straight"),
        ("2", "left"),
    }  # the lists number the cameras
    assert set(found.split("test").groups) == {"003", "008", "010"}


def labels_of(skyloop, photos, tmp_path):
    """Of each photo, and then of each one's mirror image."""
    mirrors = [tmp_path / f"mirror {index}.jpg" for index in range(len(photos))]
    for photo, mirror in zip(photos, mirrors, strict=True):
        mirror.write_bytes(encode_image(read_image(photo)[:, ::-1]))
    status, out, _ = skyloop("predict", "forest_trail", *photos, *mirrors, "--json")
    assert status == 0
    return [json.loads(line)["label"] for line in out.splitlines()]


def test_real_photos_and_their_mirrors(skyloop, real_data, tmp_path):
    photos = [real_data("trail") / f"rot_{camera}.jpg" for camera in "rcl"]
    assert labels_of(skyloop, photos, tmp_path) == [*TURNS, *TURNS[::-1]]


@pytest.mark.parametrize("model", ["2cdnn", "best"])
def test_unseen_worlds_are_read_right(skyloop, model):
    status, out, _ = skyloop(
        "evaluate",
        "forest_trail",
        "--seeds",
        "40-43",
        "--set",
        "views=45",
        "--model",
        model,
        "--json",
    )
    assert status == 0
    assert json.loads(out)["accuracy"] > 0.88


def test_an_image_reads_the_same_however_it_was_saved(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 255, (12, 20, 3), np.uint8)
    bgr = rgb[..., ::-1]
    for name, stored in {
        "sk\u00f6g.png": bgr,
        "deep.png": bgr.astype(np.uint16) * 257,
        "alpha.png": np.dstack([bgr, np.full((12, 20), 255, np.uint8)]),
        "plain.bmp": bgr,
        "plain.tiff": bgr,
    }.items():
        cv2.imencode(name[name.index(".") :], stored)[1].tofile(tmp_path / name)
        np.testing.assert_array_equal(read_image(tmp_path / name), rgb)


def test_shipped_models_are_small_and_say_how_they_were_made():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*.onnx")) < 25e6
    for name, path in SHIPPED_MODELS.items():
        about = TrailModel(open_onnx(path)).network.about
        assert about["command"].startswith(f"skyloop train forest_trail --model {name}")
        assert (about["licence"], about["data_version"], about["recipe"]["seed"]) == ("MIT", 1, 0)
        assert b"site-packages" not in path.read_bytes()
