"""Users' models: how they are loaded and fed, and what happens when they misbehave."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import scenarios
from agents.loading import load_object, split_source
from perception.detection.model import Detector
from perception.network import Notes
from perception.onnx_model import open_onnx
from perception.patrol.designs import CLASSES
from perception.segmentation.classes import CLASSES as FIELD_CLASSES
from perception.segmentation.model import Segmenter
from perception.trail.model import TrailModel

EXAMPLES = Path(__file__).parents[1] / "examples"
LANDING = EXAMPLES / "landing.py"
BRIEF = ["--seeds", "0", "--workers", "1", "--set", "forest.length_m=10", "--set", "views=6"]


def save(path, nodes, shape, constants=None, kind=TensorProto.FLOAT, **metadata):
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(v), k) for k, v in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def constant(path, output, shape=(1, 3, 640, 640), **metadata):
    return save(
        path,
        [helper.make_node("Identity", ["c"], ["y"])],
        shape,
        {"c": np.float32(output)},
        **metadata,
    )


def test_a_windows_path_parses():
    assert split_source(r"C:\work\net.py:Net") == (Path(r"C:\work\net.py"), "Net")
    assert split_source(r"C:\work\net.onnx") == (Path(r"C:\work\net.onnx"), "")


@pytest.mark.parametrize("channels_first", [True, False])
def test_scaling_and_orders_come_from_metadata_or_config(tmp_path, channels_first):
    shape, axes = ([1, 3, 8, 6], [2, 3]) if channels_first else ([1, 8, 6, 3], [1, 2])
    means = [helper.make_node("ReduceMean", ["x"], ["y"], axes=axes, keepdims=0)]
    image = np.full((20, 30, 3), [10, 20, 70], np.uint8)
    stated = save(
        tmp_path / "m.onnx",
        means,
        shape,
        scale="1e-2",
        channels="bgr",
        mean="[0.1, 0, 0]",
        std="[2, 1, 1]",
    )
    np.testing.assert_allclose(open_onnx(stated)(image)[0], [[0.3, 0.2, 0.1]], atol=1e-6)
    np.testing.assert_allclose(
        open_onnx(stated, Notes(scale=1.0, channels="rgb"))(image)[0], [[4.95, 20, 70]], atol=1e-4
    )
    plain = save(tmp_path / "n.onnx", means, shape)
    notes = Notes(scale=0.01, classes=["Right", "left", "straight"])
    np.testing.assert_allclose(
        TrailModel(open_onnx(plain, notes))(image).turns, [0.2, 0.7, 0.1], atol=1e-6
    )
    with pytest.raises(ValueError, match="logits"):
        TrailModel(open_onnx(plain))(image)
    assert TrailModel(open_onnx(plain, Notes(logits=True)))(image).label == "right"


def test_a_segmenters_own_classes_are_mapped(tmp_path):
    logits = np.eye(3)[[[0, 1], [2, 1]]].transpose(2, 0, 1)[None]
    path = constant(tmp_path / "m.onnx", logits, classes="[sky, tarmac, sofa]")
    mask = Segmenter(open_onnx(path, Notes(class_map={"road": ["Tarmac"]})))(
        np.zeros((2, 2, 3), np.uint8)
    )
    assert [FIELD_CLASSES[k] for k in mask.ravel()] == ["sky", "road", "background", "road"]


@pytest.mark.parametrize("end_to_end", [False, True])
def test_an_ultralytics_export_is_letterboxed_and_its_classes_are_mapped(tmp_path, end_to_end):
    # A 320×160 image doubles, and gains 160 rows above it.
    rows = np.zeros((300, 6) if end_to_end else (8400, 7))
    if end_to_end:
        rows[:3] = [
            [100, 200, 180, 260, 0.9, 1],
            [300, 300, 320, 340, 0.6, 0],
            [0, 200, 50, 250, 0.8, 2],
        ]
    else:
        rows[:4] = [
            [140, 230, 80, 60, 0, 0.9, 0],
            [141, 230, 80, 60, 0, 0.7, 0],
            [310, 320, 20, 40, 0.6, 0, 0],
            [25, 225, 50, 50, 0, 0, 0.8],
        ]
    names = "{0: 'person', 1: 'suv', 2: 'giraffe'}"
    path = constant(
        tmp_path / "yolo.onnx",
        [rows if end_to_end else rows.T],
        names=names,
        imgsz="[640, 640]",
        task="detect",
        channels="3",
    )
    found = Detector(open_onnx(path, Notes(class_map={"car": "suv"})), CLASSES)(
        np.zeros((160, 320, 3), np.uint8)
    )
    assert found.described(CLASSES) == [
        {"label": "car", "score": 0.9, "xyxy": [50, 20, 90, 50]},
        {"label": "person", "score": 0.6, "xyxy": [150, 70, 160, 90]},
    ]
    with pytest.raises(ValueError, match="none of the model's classes"):
        Detector(open_onnx(path), ["tanker", "receiver"])


def test_a_pickle_gets_the_export_command(skyloop):
    status, _, errors = skyloop("run", "multi_drone_patrol", "--model", "my best.pt")
    assert (status, "yolo export model='my best.pt' format=onnx" in errors) == (2, True)


def test_a_file_imports_its_neighbours_whatever_their_names(tmp_path):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents" / "__init__.py").write_text("ONE = 1")
    (tmp_path / "envs.py").write_text("TWO = 2")
    (tmp_path / "m.py").write_text(
        "import envs\ndef f(x):\n    print('noise')\n    import agents\n    return x + agents.ONE +"
        " envs.TWO"
    )
    assert load_object(f"{tmp_path}/m.py:f", 5)(4) == 7


FAULTS = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "hangs": ("__import__('re').match('(a+)+$', 'a' * 99 + 'b')", "timeout of 0.3 s"),
    "nan": ("[float('nan'), 0]", "finite"),
    "exits": ("__import__('os')._exit(7)", "exit code 7"),
    "crashes": ("__import__('ctypes').string_at(0)", "process died"),
}


def test_a_model_that_misbehaves_costs_only_its_own_episodes(skyloop):
    Path("bad.py").write_text(
        "".join(f"def {name}(image):\n    return {code}\n" for name, (code, _) in FAULTS.items())
    )
    models = [each for name in FAULTS for each in ("--model", f"bad.py:{name}")]
    status, _, errors = skyloop(
        "run",
        LANDING,
        *models,
        "--model",
        f"{LANDING}:brightest",
        "--seeds",
        "0-1",
        "--set",
        "timeout=0.3",
        "--out",
        "out",
        "--workers",
        1,
    )
    result = json.loads(Path("out/run.json").read_text())
    assert (status, "Traceback" in errors) == (1, False)
    assert result["systems"]["landing:brightest"]["success_rate"]["value"] == 1
    for (name, (_, cause)), error in zip(FAULTS.items(), result["errors"], strict=True):
        assert "2 of 2 episodes" in error and cause in error
        trace = Path(f"out/episodes/bad_{name}-1/traceback.txt").read_text()
        assert "bad.py" in trace or name in ("nan", "exits")


WRAPPED = """
from perception.onnx_model import SHIPPED, open_onnx
from perception.trail.model import TrailModel
ours = TrailModel(open_onnx(SHIPPED / "forest_2cdnn.onnx"))
def right(image): return ours(image).turns
def swapped(image): return ours(image).turns[::-1]
def logits(image): return 9 * ours(image).turns - 2
"""


def test_the_probe_names_likely_slips_and_only_those(skyloop):
    Path("m.py").write_text(WRAPPED)
    skyloop(
        "run",
        "forest_trail",
        *(f"--model=m.py:{name}" for name in ("right", "swapped", "logits")),
        *BRIEF,
        "--out",
        "out",
    )
    swapped, logits = json.loads(Path("out/probe.json").read_text())
    assert swapped.startswith("m:swapped") and "left and right may be swapped" in swapped
    assert logits.startswith("m:logits") and "apply a softmax" in logits
    assert "left and right may be swapped" in Path("out/report.html").read_text("utf-8")


def test_the_probe_finds_a_model_that_wants_bgr(skyloop):
    Path("m.py").write_text(
        "from perception.onnx_model import SHIPPED, open_onnx\n"
        "ours = open_onnx(SHIPPED / 'field_best.onnx')\n"
        "def f(image): return ours(image[..., ::-1].copy())[0]"
    )
    _, _, errors = skyloop(
        "run",
        "field_road",
        "--model=m.py:f",
        "--seeds=0",
        "--workers=1",
        "--set=field.length_m=10",
        "--set=views=2",
    )
    assert "on BGR images" in errors


def test_measured_latency_is_charged_and_marked(skyloop):
    Path("m.py").write_text("import time\ndef f(image):\n    time.sleep(0.02)\n    return 0.0")
    assert (
        skyloop(
            "run", "forest_trail", "--model=m.py:f", *BRIEF, "--set=latency=measured", "--out=out"
        )[0]
        == 0
    )
    assert json.loads(Path("out/episodes/m_f-0/outcome.json").read_text())["latency_s"] >= 0.02
    assert json.loads(Path("out/run.json").read_text())["repeatable"] is False
    assert "not repeatable" in Path("out/report.md").read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="its files cannot have such names")
def test_a_name_stays_text_in_every_output(skyloop):
    name = "=a<b>&c_%|d"
    Path(f"{name}.py").write_text("def f(image): return 32, 32")
    skyloop("run", LANDING, f"--model={name}.py:f", "--seeds=0-9", "--workers=1", "--out=out")
    skyloop(
        "run", LANDING, f"--model={LANDING}:brightest", "--seeds=0-9", "--workers=1", "--out=good"
    )
    assert skyloop("compare", "good", "out")[0] == 1
    assert "<b>&c" not in Path("out/report.html").read_text("utf-8")
    assert r"=a\<b\>\&c\_%\|d" in Path("out/compare.md").read_text("utf-8")
    assert r"\textless{}b\textgreater{}\&c\_\%\textbar{}d" in Path(
        "out/tables/closed_loop.tex"
    ).read_text("utf-8")
    assert (
        list(csv.reader(Path("out/tables/closed_loop.csv").read_text("utf-8").splitlines()))[1][0]
        == f"'{name}:f"
    )
    assert ElementTree.parse("out/junit.xml").find("testsuite").get("name").endswith(f"{name}:f")


def test_the_python_call_takes_a_closure_and_returns_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    middle = 32
    result = scenarios.run(
        LANDING,
        lambda _: (middle, middle),
        "blind",
        seeds=range(3),
        settings={"wind": np.float32(0)},
        workers=1,
    )
    assert result.worlds.loc["lambda:model"].equals(result.worlds.loc["blind"])
    assert result.metrics.loc[("blind", "miss_m"), "value"] == pytest.approx(
        result.worlds.loc["blind", "miss_m"].mean()
    )
    assert "closed_loop" in result.tables and result._repr_html_().startswith("<iframe")
    with pytest.raises(ValueError, match="unknown parameter 'wnid'"):
        scenarios.run(LANDING, agent="blind", settings={"wnid": 1})


def test_the_torch_and_onnx_examples_are_one_model(skyloop, tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "onnx_model.py"], check=True, capture_output=True)
    exported = json.loads(Path("results/runs/forest_trail/run.json").read_text())["metrics"][
        "accuracy"
    ]["value"]
    status, output, _ = skyloop(
        "evaluate",
        "forest_trail",
        f"--model={EXAMPLES}/torch_model.py:Greyest",
        "--seeds=0-1",
        "--set=views=30",
        "--set=forest.length_m=40",
        "--set=model.size=[120,72]",
        "--json",
    )
    assert status == 0 and json.loads(output)["accuracy"] == pytest.approx(exported, abs=0.02)
    assert exported > 0.4


def test_the_stable_baselines_example_trains(tmp_path):
    output = subprocess.run(
        [sys.executable, EXAMPLES / "train_sb3.py", "512"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    assert output.startswith("Reward on a trail")
