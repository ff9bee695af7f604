"""Masks, their scores, the networks, and users' folders."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from sklearn import metrics

from perception.class_map import IGNORE
from perception.datasets import Source
from perception.images import resized
from perception.networks.segmentation import CONTEXT_WIDTHS, Context, Segmenter
from perception.segmentation import scores
from perception.segmentation.classes import CLASSES, PALETTE
from perception.segmentation.data import read_mask_set, write_mask
from perception.segmentation.designs import DESIGNS
from perception.segmentation.masks import as_mask
from perception.training.augment import as_batch
from perception.training.export import load_exported
from perception.training.segmentation import MaskTask
from scenarios.field_road.scenario import SCENARIO

MASK = np.arange(48 * 64).reshape(48, 64).astype(np.uint8) // 64 * 3
CAMVID = Path(__file__).parents[1] / "examples" / "camvid.toml"


def lay_out(root, image="images/a.jpg", mask="masks/a.png", picture=None):
    for name in (image, mask):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(PALETTE[MASK]).save(root / image)
    (picture or Image.fromarray(MASK)).save(root / mask)
    return root


@pytest.mark.parametrize("seed", range(4))
def test_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 1, 3, 4, 9, IGNORE], (40, 50)).astype(np.uint8)
    guess = np.where(
        rng.uniform(size=truth.shape) < 0.6, truth % 11, rng.integers(11, size=truth.shape)
    )
    counts = scores.count_pixels(truth, guess.astype(np.uint8))
    pair = (truth[truth != IGNORE], guess[truth != IGNORE])
    present = {"labels": [0, 1, 3, 4, 9], "average": "macro"}
    assert scores.pixel_accuracy(counts) == pytest.approx(metrics.accuracy_score(*pair))
    assert scores.mean_accuracy(counts) == pytest.approx(metrics.recall_score(*pair, **present))
    assert scores.mean_iou(counts) == pytest.approx(metrics.jaccard_score(*pair, **present))
    assert np.isnan(scores.class_ious(counts)[2])


@pytest.mark.parametrize("shape", [(24, 40), (7, 5), (100, 90), (2, 1)])
def test_a_mask_is_the_argmax_of_the_upsampled_scores(shape):
    logits = np.random.default_rng(0).normal(size=(*shape, 11)).astype("f4")
    logits[..., 1] += 2
    expected = torch.nn.functional.interpolate(
        torch.from_numpy(logits).permute(2, 0, 1)[None], (64, 80), mode="bilinear"
    )
    assert (as_mask(logits, (80, 64)) == expected[0].argmax(0).numpy()).mean() > 0.999


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (np.full((8, 8), 11), "from 0 to 10"),
        (np.full((8, 8), 0.5), "holds 0.5"),
        (np.zeros((5, 8, 8)), "11×h×w"),
        (np.full((8, 8), np.nan), "finite"),
    ],
)
def test_a_wrong_output_is_named(output, message):
    with pytest.raises(ValueError, match=message):
        as_mask(output, (8, 8))


@pytest.mark.parametrize("multiples", set(CONTEXT_WIDTHS.values()))
def test_a_context_module_starts_as_the_identity_and_sees_67_cells(multiples):
    maps = torch.rand(1, 11, 6, 7)
    torch.testing.assert_close(Context(multiples, noise=0)(maps), maps)
    wide = torch.ones(1, 11, 1, 81, requires_grad=True)
    Context(multiples)(wide)[0, 0, 0, 40].backward()
    assert wide.grad.abs().sum((0, 1, 2)).count_nonzero() == 67


@pytest.mark.parametrize(("name", "millions"), [("fcn8s", 134.3), ("large", 136.2)])
def test_paper_profiles_have_the_published_size_and_learn(name, millions):
    design = DESIGNS[name]
    with torch.device("meta"):
        whole = Segmenter(design, "paper")
        if design.context:
            whole.add_context(design.context, "paper")
        assert whole(torch.zeros(1, 3, 512, 512)).shape == (1, 11, 64, 64)
    assert sum(p.numel() for p in whole.parameters()) / 1e6 == pytest.approx(millions, rel=0.002)
    stages = design.stages("paper", None, 0).values()
    assert [(each.batch, each.learning_rate) for each in stages][:2] == [(14, 1e-4), (14, 1e-5)]

    body, task = Segmenter(design, "paper").body, MaskTask(None, None, (32, 32), as_published=True)
    body.margin = 0  # the least input that gives one cell
    images = torch.rand(1, 3, *[380 if design.context else 32] * 2)
    targets = torch.ones(1, 4, 4).long()
    before = task.loss(body(images), targets)
    before.backward()
    torch.optim.SGD(body.parameters(), 1e-2).step()
    with torch.no_grad():
        assert task.loss(body(images), targets) < before


@pytest.mark.parametrize("name", ["large", "best"])
def test_shipped_weights_go_back_into_torch(name):
    design, image = DESIGNS[name], cv2.resize(PALETTE[MASK], (512, 512))
    network = Segmenter(design, "compact")
    if design.context:
        network.add_context(design.context, "compact")
    load_exported(network, SCENARIO.models[name])
    expected = network.eval()(as_batch([resized(image, design.size("compact"))])).detach()
    np.testing.assert_allclose(
        SCENARIO.load_model(name, SCENARIO.settings())(image), expected, atol=2e-3
    )
    with pytest.raises(ValueError, match="not this network"):
        load_exported(Segmenter(DESIGNS["fcn8s"], "compact"), SCENARIO.models[name])


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.jpg", "masks/a.png"),
        ("train/A.JPG", "trainannot/a.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
        ("a.png", "a_mask.png"),
        ("val/a.png", "val_labels/a_L.png"),
        ("img_dir/train/a.jpg", "ann_dir/train/a.bmp"),
    ],
)
@pytest.mark.parametrize("mode", ["index", "deep", "palette", "colour", "alpha", "grey"])
def test_masks_read_alike_however_they_were_saved(tmp_path, image, mask, mode):
    palette = Image.fromarray(10 - MASK)
    palette.putpalette(PALETTE[10::-1].tobytes())
    colour = Image.fromarray(PALETTE[MASK])
    pictures = {
        "index": Image.fromarray(MASK),
        "deep": Image.fromarray(MASK.astype(np.uint16 if mask.endswith("png") else np.uint8)),
        "palette": palette,
        "colour": colour,
        "alpha": colour.convert("RGBA"),
        "grey": Image.fromarray(MASK).convert("RGB"),
    }
    data = read_mask_set(Source(lay_out(tmp_path, image, mask, pictures[mode])))
    np.testing.assert_array_equal(data.read(0)[1], MASK)


def test_a_class_map_and_an_ignore_label_apply(tmp_path):
    (tmp_path / "map.toml").write_text(
        '\ufeffRoad = [0, "#6B8E23"]\n[classes]\nsky = 3\npond = [[255, 130, 0]]', "utf-8"
    )
    by_index = Source(lay_out(tmp_path / "a"), tmp_path / "map.toml", ("6", "9"))
    assert read_mask_set(by_index).read(0)[1][:4, 0].tolist() == [1, 4, IGNORE, IGNORE]
    lay_out(tmp_path / "b", picture=Image.fromarray(PALETTE[MASK]))
    by_colour = Source(tmp_path / "b", tmp_path / "map.toml", ("#606060", "#8C5F37"))
    assert read_mask_set(by_colour).read(0)[1][:4, 0].tolist() == [
        IGNORE,
        1,
        CLASSES.index("pond"),
        IGNORE,
    ]


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (Image.fromarray(MASK[:20]), "is 64×20, but"),
        (Image.new("RGB", (64, 48), (1, 2, 3)), "colour #010203"),
        (Image.fromarray(MASK + 11), "value 11"),
    ],
)
def test_a_bad_mask_is_named_with_its_file(skyloop, picture, message):
    lay_out(Path("data"), picture=picture)
    for command in ("evaluate", "train"):
        lay_out(Path("data"), "images/b.jpg", "masks/b.png")
        status, _, errors = skyloop(command, "field_road", "--data", "data")
        assert (status, message in errors, str(Path("data/masks/a.png")) in errors) == (
            2,
            True,
            True,
        )


def test_a_user_trains_on_a_folder_and_scores_the_model(skyloop):
    for split in ("train", "val"):
        lay_out(Path("data"), f"{split}/a.png", f"{split}annot/a.png")
        write_mask(Path(f"data/{split}annot/a.png"), MASK // 6 * 3)

    def miou(*model):
        return json.loads(skyloop("evaluate", "field_road", "--data", "data", "--json", *model)[1])

    assert skyloop("train", "field_road", "--init", "best", "--data", "data", "--steps", 12)[0] == 0
    before, after = miou("--model", "best"), miou("--model", "best.onnx")
    assert (after["images"], after["iou"]["pole"], after["miou"] > before["miou"]) == (
        1,
        None,
        True,
    )


def test_camvid_is_read_whole(skyloop, real_data):
    folder = real_data("camvid")
    data = read_mask_set(Source(folder, CAMVID))
    assert (len(data.split("train")), len(data.split("validation"))) == (184, 51)
    for part in ("val/0016E5_07959.jpg", "valannot/0016E5_07959.png"):
        Path("data", part).parent.mkdir(parents=True)
        shutil.copy(folder / part, Path("data", part))
    status, out, _ = skyloop(
        "evaluate", "field_road", "--data", "data", "--classes", CAMVID, "--json"
    )
    counted = np.asarray(Image.open("data/valannot/0016E5_07959.png")) != 11
    assert (status, np.sum(json.loads(out)["confusion"])) == (0, counted.sum())
