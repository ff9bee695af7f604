"""Boxes: their formats, their scores, and the networks that find them."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from perception.datasets import Source, in_split
from perception.detection.boxes import Detections, Labels, as_detections, suppressed
from perception.detection.data import read_box_set
from perception.detection.scores import IOUS, Ranking
from perception.detection.writing import coco_results, coco_truth
from perception.images import encode_image
from perception.localization import designs as landmarks
from perception.onnx_model import open_onnx
from perception.patrol import designs as patrol
from perception.training.detection import HEADS
from perception.training.export import load_exported
from perception.training.muon import Muon

DESIGNS = patrol.DESIGNS | {f"landmarks {name}": each for name, each in landmarks.DESIGNS.items()}

FINE_TUNE = (
    "train",
    "multi_drone_patrol",
    "--data=set",
    "--init=improved",
    "--steps=2",
    "--out=m.onnx",
)


def cocoeval(truth, results):
    """AP, AP50, AP75, and AP for small, medium and large boxes."""
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO(truth)
        evaluation = COCOeval(known, known.loadRes(str(results)), "bbox")
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    return evaluation.stats[:6]


def ours(found, truth, classes):
    def mean(ious, size="all"):
        return np.mean(
            [
                Ranking(found, truth, [0] * len(found), classes, each, size).mean()[0]
                for each in ious
            ]
        )

    return [
        mean(IOUS),
        mean([0.5]),
        mean([0.75]),
        *(mean(IOUS, size) for size in ("small", "medium", "large")),
    ]


def test_average_precision_is_pycocotools(tmp_path):
    rng, truth, found = np.random.default_rng(0), [], []
    for _ in range(20):
        corners = rng.uniform(0, 200, (8, 2))
        boxes = np.hstack([corners, corners + rng.uniform(8, 150, (8, 2))]).round()
        labels = rng.integers(3, size=8)
        truth.append(Labels(boxes, labels, rng.uniform(size=8) < 0.15))
        some = rng.integers(8, size=12)
        guesses = np.where(rng.uniform(size=12) < 0.2, 0, labels[some])
        found.append(
            np.column_stack(
                [
                    (boxes[some] + rng.uniform(-3.9, 3.9, (12, 4))).round(2),
                    rng.uniform(0.1, 1, 12).round(2),
                    guesses,
                ]
            )
        )
    (tmp_path / "truth.json").write_text(
        json.dumps(coco_truth((("x", (400, 400), each) for each in truth), "abc"))
    )
    (tmp_path / "found.json").write_text(json.dumps(coco_results(found)))
    np.testing.assert_allclose(
        ours(found, truth, 3), cocoeval(tmp_path / "truth.json", tmp_path / "found.json"), atol=1e-9
    )


def test_the_known_answer_for_the_coco_sample(real_data):
    contents = [json.loads(path.read_text()) for path in real_data("coco").glob("*.json")]
    known = max(contents, key=lambda each: isinstance(each, dict) and len(each["annotations"]))
    results = next(
        each if isinstance(each, list) else each["annotations"]
        for each in contents
        if each is not known
    )

    def rows(annotations, image, column):
        table = np.reshape(
            [
                [*each["bbox"], each[column], each["category_id"]]
                for each in annotations
                if each["image_id"] == image
            ],
            (-1, 6),
        )
        return np.column_stack([table[:, :2], table[:, :2] + table[:, 2:4], table[:, 4:]])

    images = sorted(each["id"] for each in known["images"])
    truth = [
        Labels(each[:, :4], each[:, 5].astype(int), each[:, 4] > 0)
        for each in (rows(known["annotations"], image, "iscrowd") for image in images)
    ]
    scores = ours([rows(results, image, "score") for image in images], truth, 91)
    np.testing.assert_allclose(
        scores, [0.503647, 0.696973, 0.571667, 0.593252, 0.557991, 0.489363], atol=1e-6
    )


def test_a_box_keeps_its_whole_distribution_and_its_confidence():
    kept = suppressed(
        Detections(np.array([[0, 0, 10, 10], [1, 0, 11, 10.0]]), np.array([[0.1, 0.3], [0.5, 0.2]]))
    )
    np.testing.assert_allclose(kept.masses, [[0.5, 0.2, 0.3]])
    np.testing.assert_allclose(as_detections([[0, 0, 5, 5, 0.7, 1]], "ab").masses, [[0, 0.7, 0.3]])
    for output, cause in (
        ([[0, 0, 5, 5, 3, 1]], "logits"),
        ([[9, 9, 5, 5, 1, 1]], "widths"),
        ([[0, 0, 5, 5, 1, 2]], "class 2"),
        ([1, 2], "shape"),
    ):
        with pytest.raises(ValueError, match=cause):
            as_detections(output, "ab")


VOC = (
    "<annotation><object><name>Van</name><bndbox><xmin>21</xmin><ymin>11</ymin>"
    "<xmax>60</xmax><ymax>30</ymax></bndbox></object></annotation>"
)
AS_COCO = {
    "images": [{"id": 4, "file_name": "a.jpg"}],
    "categories": [{"id": 9, "name": "van"}],
    "annotations": [{"image_id": 4, "category_id": 9, "bbox": [20, 10, 40, 20]}],
}


@pytest.mark.parametrize(
    "files",
    [
        {"labels/a.txt": "1 0.4 0.4 0.4 0.4\r\n\r\n", "data.yaml": "names: {0: car, 1: van}"},
        {"images/a.txt": "\ufeff0\t0.4\t0.4\t0.4\t0.4", "classes.txt": "minibus\n"},
        {"Annotations/A.xml": VOC},
        {"boxes.csv": "file,video,class,img_w,img_h,x,y,w,h\na.jpg,v,van,100,50,20,10,40,20\n"},
        {
            "b.CSV": (
                "\ufeffMy"
                " boxes\r\nLabel;Filename;xmin;ymin;xmax;ymax\r\n;;\r\nVan;A.jpg;20,0;10;60;30"
            )
        },
        {"annotations/a.txt": "20,10,40,20,1,5,0,0,\n"},
        {"annotations/instances.json": json.dumps(AS_COCO)},
    ],
)
def test_every_format_gives_the_same_box(tmp_path, files):
    for name, content in {
        "images/a.jpg": encode_image(np.zeros((50, 100, 3), np.uint8)),
        **files,
    }.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    _, truth = read_box_set(Source(tmp_path / "set"), patrol.CLASSES).read(0)
    np.testing.assert_allclose([*truth.xyxy[0], *truth.labels], [20, 10, 60, 30, 1])


def test_real_visdrone_files_are_read(real_data):
    data = read_box_set(Source(real_data("visdrone")), patrol.CLASSES)
    lines = [line.split(",") for each in data.annotations for line in each.file.read_text().split()]
    cars = sum(
        ((truth.labels == 0) & ~truth.is_ignored).sum()
        for _, truth in map(data.read, range(len(data)))
    )
    assert (len(data), cars) == (9, sum(line[4:6] == ["1", "4"] for line in lines))


def batch(side):
    images = torch.full((2, 3, side, side), 0.2)
    targets = torch.tensor([[[24.0, 30, 64, 58, 1]], [[70, 60, 100, 104, 0]]])
    for image, (left, top, right, bottom, label) in zip(images, targets[:, 0].int(), strict=True):
        image[label, top:bottom, left:right] = 1
    return images, targets


@pytest.mark.parametrize("name", ["improved", "yolov3", "ssd", "landmarks full"])
def test_a_compact_detector_learns_two_boxes(name):
    torch.manual_seed(0)
    network = HEADS[DESIGNS[name].head](DESIGNS[name], "compact", 2, False)
    (images, targets) = batch(128)
    optimiser = Muon(network.parameters(), 5e-3)
    for step in range(45):
        optimiser.param_groups[0]["lr"] = 5e-3 * max(1 - step / 30, 0.01)
        optimiser.zero_grad()
        network.loss(network(images), targets).backward()
        optimiser.step()
    for rows, (truth,) in zip(network.eval()(images).detach(), targets, strict=True):
        best = rows[rows[:, 4:].amax(1).argmax()]
        assert best[4:].argmax() == truth[4] and (best[:4] - truth[:4]).abs().max() < 8


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in DESIGNS
        if name
        not in (
            "retinanet",
            "landmarks cascade",
            "landmarks pyramid",
            "landmarks no_crelu",
            "landmarks faster_rcnn",
        )
    ],
)
def test_a_paper_profile_takes_a_step(name):
    network = HEADS[DESIGNS[name].head](DESIGNS[name], "paper", 7, False)
    (images, targets) = batch(128)
    loss = network.loss(network(images), targets)
    loss.backward()
    assert loss.isfinite() and next(network.parameters()).grad.abs().sum() > 0


def test_the_improved_retinanet_has_twelve_anchors_from_16_pixels():
    shapes = HEADS["retina"](patrol.DESIGNS["improved"], "compact", 7, False).shapes[0]
    assert sorted({round(float(h / w), 3) for w, h in shapes}) == [0.5, 1, 2, 3]
    assert sorted({round(float(w * h) ** 0.5, 2) for w, h in shapes}) == [16, 20.16, 25.4]


@pytest.mark.parametrize(
    ("file", "design", "classes"),
    [
        ("patrol_improved", patrol.DESIGNS["improved"], 7),
        ("landmarks_full", landmarks.DESIGNS["full"], 10),
    ],
)
def test_a_shipped_detector_is_its_torch_network(file, design, classes):
    path = Path(patrol.__file__).parents[1] / "weights" / f"{file}.onnx"
    network = HEADS[design.head](design, "compact", classes, False).eval()
    load_exported(network, path)
    image = (
        np.random.default_rng(0)
        .integers(256, size=(20, 28, 3), dtype=np.uint8)
        .repeat(8, 0)
        .repeat(8, 1)
    )
    expected = network(torch.from_numpy(image).permute(2, 0, 1)[None] / 255)[0].detach().numpy()
    np.testing.assert_allclose(
        np.sort(open_onnx(path)(image)[0][0], axis=0), np.sort(expected, axis=0), atol=0.02
    )


def test_a_user_writes_a_set_fine_tunes_on_it_and_scores_it(skyloop):
    assert (
        skyloop(
            "dataset", "multi_drone_patrol", "--out=set", "--worlds=2", "--images=4", "--workers=1"
        )[0]
        == 0
    )
    as_coco = read_box_set(Source(Path("set")), patrol.CLASSES)
    assert skyloop(*FINE_TUNE)[0] == 0
    status, output, _ = skyloop(
        "evaluate", "multi_drone_patrol", "--data=set", "--model=m.onnx", "--split=all", "--json"
    )
    assert (status, json.loads(output)["images"]) == (0, 8) and json.loads(output)["map50"] > 0.05
    for path in Path("set").glob("coco_*.json"):
        path.unlink()
    as_yolo = read_box_set(Source(Path("set")), patrol.CLASSES)
    for index, image in enumerate(as_coco.images):
        coco, yolo = as_coco.read(index)[1], as_yolo.read(as_yolo.images.index(image))[1]
        np.testing.assert_allclose(yolo.xyxy, coco.xyxy[~coco.is_ignored], atol=0.01)


def squares(folder, count):
    """Striped squares, in videos of four frames."""
    rng, rows = np.random.default_rng(0), ["file,video,class,x,y,w,h"]
    folder.mkdir()
    for number in range(count):
        image, (x, y) = rng.integers(90, 130, (128, 128, 3), np.uint8), rng.integers(10, 80, 2)
        waves = np.sin(np.indices((30, 30))[number % 2] * rng.uniform(0.4, 0.9) + rng.uniform(0, 7))
        image[y : y + 30, x : x + 30] = 255 * (waves > 0)[..., None]
        (folder / f"{number}.jpg").write_bytes(encode_image(image))
        rows.append(f"{number}.jpg,v{number // 4},{('rows', 'columns')[number % 2]},{x},{y},30,30")
    (folder / "boxes.csv").write_text("\n".join(rows))
    return read_box_set(Source(folder), patrol.CLASSES, or_its_own=True)


def test_a_user_trains_on_classes_of_their_own_split_by_video(skyloop):
    data = squares(Path("set"), 40)
    assert data.classes == ["columns", "rows"]
    assert not set(data.groups[in_split(data.groups, "train")]) & set(
        data.groups[in_split(data.groups, "validation")]
    )
    assert skyloop(*FINE_TUNE)[0] == 0
    scores = json.loads(
        skyloop("evaluate", "multi_drone_patrol", "--data=set", "--model=m.onnx", "--json")[1]
    )
    assert (scores["images"], list(scores["ap50"])) == (8, ["columns", "rows"])
    assert "needs: car, van" in skyloop("run", "multi_drone_patrol", "--model=m.onnx")[2]
