import json

import numpy as np
import onnx
import pytest
import torch

from envs.settings import FIRST_TRAINING_SEED
from perception.images import read_image, resized
from perception.onnx_model import SHIPPED, open_onnx
from perception.trail.data import read_trail_set
from perception.trail.designs import DESIGNS
from perception.trail.features import FEATURES
from perception.trail.model import TrailModel
from perception.training.job import Job
from perception.training.loop import fit
from perception.training.trail import TrailTask, build, train
from scenarios.forest_trail.scenario import SCENARIO
from scenarios.harness.terminal import progress
from scenarios.harness.training import render_dataset


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    render_dataset(SCENARIO, folder, worlds=2, images=12, workers=1)
    return folder


def task_for(folder, design, profile):
    data = read_trail_set(folder)
    return TrailTask(
        data.split("train"),
        data.split("validation"),
        "rgb",
        design.size(profile),
        design.finds_line,
    )


def test_a_generated_set_uses_training_seeds_and_its_labels_agree(folder):
    data = read_trail_set(folder)
    assert min(map(int, data.groups)) >= FIRST_TRAINING_SEED
    assert not set(data.split("train").groups) & set(data.split("validation").groups)
    for turn, across in enumerate((-0.55, 0, 0.55)):
        assert data.truth[data.turns == turn, 3].mean() == pytest.approx(across, abs=0.2)
    _, targets = task_for(folder, DESIGNS["rgb"], "compact").batch(np.random.default_rng(0), 64)
    assert np.corrcoef(targets[::2, 0], targets[::2, 4])[0, 1] > 0.9  # mirrored rows


@pytest.mark.parametrize(
    ("name", "millions", "outputs"),
    [
        ("rgb", 11.18, 3),
        ("resnet18", 11.18, 3),
        ("trailnet", 11.17, 6),
        ("vgg16", 136.4, 3),
        ("dnn", 0.1469, 3),
    ],
)
def test_paper_profiles_have_the_published_size_and_learn(folder, name, millions, outputs):
    design = DESIGNS[name]
    network, task = build(design, "paper", 0).eval(), task_for(folder, design, "paper")
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, rel=0.005)
    inputs, targets = task.batch(np.random.default_rng(0), 1)
    before = network(inputs)
    assert before.shape == (1, outputs)
    task.loss(before, targets).backward()
    torch.optim.SGD(network.parameters(), 1e-5).step()
    with torch.no_grad():
        assert task.loss(network(inputs), targets) < task.loss(before, targets)
    assert design.recipe("paper", 1280, None, 0).steps == 200  # 20 epochs


def test_training_resumes_to_the_same_weights(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("perception.training.loop.CHECKPOINT_EVERY_S", 0)
    design = DESIGNS["best"]
    task, recipe = task_for(folder, design, "compact"), design.recipe("compact", 12, 6, 0)
    whole, resumed, steps = build(design, "compact", 0), build(design, "compact", 0), []

    def interrupt(step):
        if step == 3:
            raise KeyboardInterrupt

    log = fit(whole, task, recipe, tmp_path / "whole", steps.append)
    with pytest.raises(KeyboardInterrupt):
        fit(build(design, "compact", 0), task, recipe, tmp_path / "broken", interrupt)
    assert fit(resumed, task, recipe, tmp_path / "broken", steps.append) == log
    assert steps == [1, 2, 3, 4, 5, 6, 4, 5, 6]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_onnx_gives_what_torch_gave(folder, tmp_path, monkeypatch):
    built, data = [], read_trail_set(folder)
    monkeypatch.setattr(
        "perception.training.trail.build", lambda *a: built.append(build(*a)) or built[-1]
    )
    train(DESIGNS["2cdnn"], Job(tmp_path, progress, steps=2), data, tmp_path / "m.onnx", {})
    image = read_image(data.paths[0])
    columns = TrailModel(open_onnx(tmp_path / "m.onnx"))(image).columns
    for network, (feature, found) in zip(built, columns.items(), strict=True):
        pixels = (
            torch.from_numpy(FEATURES[feature](resized(image, (128, 72)))).permute(2, 0, 1) / 255
        )
        np.testing.assert_allclose(found, network(pixels[None]).softmax(1)[0].detach(), atol=1e-4)


def test_a_user_trains_on_a_folder_and_scores_the_model(skyloop, folder):
    train = ("train", "forest_trail", "--model", "dnn", "--data", folder, "--steps", 30)
    assert skyloop(*train)[0] == 0
    status, out, _ = skyloop(
        "evaluate",
        "forest_trail",
        "--model",
        "dnn.onnx",
        "--data",
        folder,
        "--split",
        "train",
        "--json",
    )
    assert (status, json.loads(out)["images"]) == (0, 12)
    assert json.loads(out)["accuracy"] > 0.9
    status, _, errors = skyloop(*train)
    assert (status, "new .onnx file" in errors) == (2, True)


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_shipped_models_convolutions_have_constant_weights_for_the_fast_kernels(path):
    graph = onnx.load(path).graph
    taken = {name for node in graph.node if node.op_type == "Conv" for name in node.input[1:]}
    assert taken and taken <= {"", *(each.name for each in graph.initializer)}
