"""The scenario, through the command that users type."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from perception.images import encode_image

MODULE = [sys.executable, "-m", "scenarios.forest_trail"]
TINY = ["run", "forest_trail", "--seeds", "0", "--set", "forest.length_m=8", "--set", "views=3"]


def read(folder):
    return json.loads((Path(folder) / "run.json").read_text("utf-8"))


def records(folder):
    files = [path for room in ("episodes", "worlds") for path in (folder / room).rglob("*.*")]
    files = [path for path in files if path.name != "timing.json"]  # by the wall clock
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    # In a process where torch cannot be imported, as in a plain install.
    (folder / "torch.py").write_text("raise ImportError('a scenario imported torch')")
    subprocess.run([*MODULE, "--quick", "--workers", "1"], cwd=folder, check=True)
    return folder / "results" / "runs" / "forest_trail"


def test_a_run_holds_what_the_format_promises(quick):
    run = read(quick)
    assert (run["format"], run["scenario"]) == (1, "forest_trail")
    assert list(run["systems"]) == ["2cdnn", "best", "oracle", "blind"]
    for name in ("accuracy", "success_rate", "deviation_rms_m", "autonomy"):
        metric = run["metrics"][name]
        assert metric["low"] <= metric["value"] <= metric["high"]
        assert (metric["n"], metric["better"]) == (2, "lower" if name.endswith("_m") else "higher")
    success = {name: metrics["success_rate"]["value"] for name, metrics in run["systems"].items()}
    assert success == {"2cdnn": 1, "best": 1, "oracle": 1, "blind": 0}
    tables = {f"table{number}.{kind}" for number in "123" for kind in ("csv", "md", "tex")}
    assert tables <= {path.name for path in (quick / "tables").iterdir()}
    figures = {
        f"{name}.{kind}"
        for name in ("confusion", "top_views", "deviation")
        for kind in ("png", "pdf")
    }
    assert figures <= {path.name for path in (quick / "figures").iterdir()}
    page = (quick / "report.html").read_text("utf-8")
    assert page.count("<img") == page.count('src="data:') >= 5
    poses = np.loadtxt(quick / "episodes" / "oracle-0" / "trajectory.tum", delimiter=" ")
    assert np.linalg.norm(np.diff(poses[:, 1:3], axis=0), axis=1).sum() == pytest.approx(40, abs=1)
    np.testing.assert_allclose(np.linalg.norm(poses[:, 4:], axis=1), 1, atol=1e-3)


@pytest.mark.skipif(os.name == "nt", reason="sends Ctrl-C to a process group")
def test_two_workers_interrupted_and_resumed_give_the_same_bytes(quick, tmp_path):
    command, folder = [*MODULE, "--quick", "--workers", "2"], tmp_path / "results/runs/forest_trail"
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
    )
    while not (finished := list(folder.glob("episodes/[!.]*"))):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert not (folder / "run.json").exists()
    written = (finished[0] / "steps.csv").stat().st_mtime_ns

    subprocess.run(command, cwd=tmp_path, check=True)
    assert (finished[0] / "steps.csv").stat().st_mtime_ns == written
    assert read(folder)["systems"] == read(quick)["systems"]
    assert records(folder) == records(quick)


def test_another_run_is_never_overwritten(skyloop, quick):
    before = (quick / "run.json").read_bytes()
    status, _, errors = skyloop("run", "forest_trail", "--quick", "--suite", "hard", "--out", quick)
    assert (status, "differs in: suite" in errors) == (2, True)
    assert (quick / "run.json").read_bytes() == before


def test_a_users_model_is_flown_filmed_and_named_safely(skyloop):
    Path("=a<b>&$c$.py").write_text(
        "class Net:\n    def __call__(self, image):\n        return 0, 0, 1\n"
    )
    status, _, _ = skyloop(
        *TINY, "--model", "=a<b>&$c$.py:Net", "--agent", "oracle", "--video", "--out", "out"
    )
    metrics = read("out")["metrics"]
    assert (status, metrics["success_rate"]["value"]) == (0, 0)
    assert metrics["accuracy"]["value"] == pytest.approx(1 / 3)
    page = Path("out/report.html").read_text("utf-8")
    assert "=a&lt;b&gt;&amp;$c$:Net" in page and "=a<b>" not in page
    episode = Path("out/episodes/a_b_c_net-0")
    steps = len((episode / "steps.csv").read_text().splitlines()) - 2
    assert imageio_ffmpeg.count_frames_and_secs(episode / "video.mp4")[0] == steps
    assert len(list(episode.glob("failure-*.jpg"))) == metrics["interventions"]["value"] > 0


@pytest.mark.parametrize(
    ("flag", "body", "message"),
    [("--agent", "[1, float('nan'), 0]", "finite"), ("--model", "1 / 0", "ZeroDivisionError")],
)
def test_an_error_is_kept_apart_from_a_crash(skyloop, flag, body, message):
    Path("bad.py").write_text(f"def act(_):\n    return {body}\n")
    status, _, errors = skyloop(*TINY, flag, "bad.py:act", "--agent", "oracle", "--out", "out")
    run = read("out")
    assert (status, message in errors, "Traceback" in errors) == (1, True, False)
    values = {
        name: run["metrics"][name]["value"] for name in ("success_rate", "error_rate", "collisions")
    }
    assert values == {"success_rate": 0, "error_rate": 1, "collisions": 0}
    assert run["systems"]["oracle"]["success_rate"]["value"] == 1
    assert message in Path("out/episodes/bad_act-0/traceback.txt").read_text()


def test_a_config_file_is_read_as_windows_saves_it(skyloop):
    Path("c.toml").write_bytes(
        b"\xef\xbb\xbfspeed = 3\r\nlatency = 1\r\n\r\n[forest]\r\nseason = 'snow'\r\n"
    )
    assert (
        skyloop(
            *TINY, "--config", "c.toml", "--set", "latency=0.1", "--agent", "oracle", "--out", "out"
        )[0]
        == 0
    )
    settings = read("out")["config"]["settings"]
    assert (settings["speed"], settings["latency"]) == (3, 0.1)
    assert settings["forest"] == {"season": "snow", "length_m": 8}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run forest_trail --sedes 3", "--sedes"),
        ("run forest", "there are: forest_trail"),
        ("run forest_trail --set sped=3", "did you mean speed?"),
        ("run forest_trail --set speed=fast", "`speed`"),
        ("run forest_trail --set speed", "KEY=VALUE"),
        ("run forest_trail --config unknown.toml", "'camera.colour'"),
        ("run forest_trail --config broken.jpg", "not TOML"),
        ("run forest_trail --config absent.toml", "absent.toml: No such file"),
        ("run forest_trail --workers 0", "--workers"),
        ("run forest_trail --model resnet", "none of 2cdnn, best"),
        ("run forest_trail --model broken.onnx", "not an ONNX model"),
        ("run forest_trail --model net.py", "name the object"),
        ("run forest_trail --model net.py:absent", "has no absent"),
        ("run forest_trail --agent net.py:number", "cannot be called"),
        ("predict forest_trail broken.jpg", "broken.jpg is not a readable image"),
        ("predict forest_trail cut.jpg", "cut.jpg is not a readable image"),
        ("predict forest_trail blank.jpg", "blank.jpg is not a readable image"),
        ("predict forest_trail absent.jpg", "absent.jpg: No such file"),
        ("predict forest_trail empty", "empty holds no images"),
        ("evaluate forest_trail --data empty", "empty holds no images"),
        ("evaluate forest_trail --data .", "lc, sc or rc"),
        ("train forest_trail --data empty", "empty holds no images"),
        ("train forest_trail --model alexnet", "there are: 2cdnn"),
        ("dataset forest_trail --out .", "not empty"),
    ],
)
def test_bad_input_gets_one_clear_message(skyloop, arguments, message):
    Path("empty").mkdir()
    photo = encode_image(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    for name, content in {
        "broken.jpg": b"not a photo",
        "cut.jpg": photo[: len(photo) // 2],
        "blank.jpg": b"",
        "broken.onnx": b"nor a model",
        "unknown.toml": b"[camera]\ncolour = 1",
        "net.py": b"number = 3",
    }.items():
        Path(name).write_bytes(content)
    status, out, errors = skyloop(*arguments.split())
    assert (status, out, errors.count("\n"), Path("results").exists()) == (2, "", 1, False)
    assert errors.startswith("error: ") and message in errors


def test_a_users_own_envs_package_is_pointed_out(tmp_path):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "__init__.py").touch()
    result = subprocess.run(MODULE, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "use `skyloop run`" in result.stderr) == (2, True)
