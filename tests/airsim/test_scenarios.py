"""Scenarios over `airsim://`, scene files, and the commands round them."""

import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import trimesh

import envs  # noqa: F401
from envs.airsim.client import Client
from envs.airsim.server import network
from envs.airsim.settings import read_settings
from envs.gltf import FROM_NED
from envs.scene_file import read_scene
from envs.trajectories import read_trajectory
from envs.worlds.catalogue import build_world

RUN = [
    "run",
    "forest_trail",
    "--agent",
    "paper",
    "--set",
    "views=12",
    "--set",
    "forest.length_m=30",
]
SHORT = ["run", "forest_trail", "--agent", "oracle", "--set", "forest.length_m=8"]


def read(folder):
    return json.loads(Path(folder, "run.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    built = build_world("forest", 2, "standard", {})
    path = tmp_path_factory.mktemp("scene") / "forest.toml"
    built.write_scene(path)
    return built.world, path


@pytest.fixture(scope="module")
def embedded(forest, tmp_path_factory):
    from scenarios.cli import main

    folder = tmp_path_factory.mktemp("embedded")
    assert (
        main(
            [
                *RUN,
                "--scene",
                str(forest[1]),
                "--seeds",
                "0-3",
                "--workers",
                "1",
                "--out",
                str(folder),
            ]
        )
        == 0
    )
    return read(folder)["metrics"]


@pytest.mark.parametrize("dialect", ["airsim", "colosseum", "cosys"])
def test_the_forest_scores_as_it_does_embedded(skyloop, serve, forest, embedded, dialect):
    served = serve(dialect, forest[0], stepped=False)
    assert (
        skyloop(
            *RUN,
            "--backend",
            served.address,
            "--scene",
            forest[1],
            "--seeds",
            "0-3",
            "--out",
            "out",
        )[0]
        == 0
    )
    for name in ("accuracy", "success_rate", "deviation_rms_m", "autonomy"):
        assert (
            embedded[name]["low"] <= read("out")["metrics"][name]["value"] <= embedded[name]["high"]
        )
    assert not served.sim.clock.is_paused


@pytest.mark.parametrize(
    ("lacks", "absent", "present"),
    [
        ("route", "deviation_rms_m", "collisions"),
        ("route_width_m", "success_rate", "deviation_rms_m"),
    ],
)
def test_what_a_scene_cannot_measure_is_left_out(skyloop, serve, lacks, absent, present):
    rows = [
        f"A\t{time}\t0\t{max(time - 3, 0)}\t{-min(time, 2)}\t1\t0\t0\t0\t" for time in range(25)
    ]
    header = "VehicleName TimeStamp POS_X POS_Y POS_Z Q_W Q_X Q_Y Q_Z ImageFile".replace(" ", "\t")
    Path("airsim_rec.txt").write_text("\n".join([header, *rows]))
    Path("scene.toml").write_text("" if lacks == "route" else "route = 'airsim_rec.txt'")
    served = serve(Vehicles={"A": {"X": -9}})
    status, out, _ = skyloop(
        *SHORT, "--backend", served.address, "--scene", "scene.toml", "--out", "out"
    )
    metrics = read("out")["metrics"]
    assert (status, absent in metrics, metrics[present]["n"], metrics[present]["value"] < 0.1) == (
        0,
        False,
        3,
        True,
    )
    assert all(
        f"gives no {lacks}," in text and absent in text
        for text in (out, Path("out/report.html").read_text("utf-8"))
    )
    if lacks != "route":  # the recording is about the vehicle's origin, and flown at its own height
        flown = np.loadtxt("out/episodes/oracle-0/trajectory.tum")
        np.testing.assert_allclose(flown[-1, [1, 3]], [-9, -2.25], atol=0.1)


def test_no_server_is_one_clear_message(skyloop):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"airsim://127.0.0.1:{unused.getsockname()[1]}"
        for command in ([*SHORT, "--backend"], ["airsim", "check"]):
            status, _, errors = skyloop(*command, address)
            assert (status, f"error: nothing answers at {address}" in errors) == (2, True)
    assert "neither embedded nor" in skyloop(*SHORT, "--backend", "unreal")[2]
    assert not Path("results").exists()


@pytest.mark.parametrize("fate", ["hangs", "dies"])
def test_finished_episodes_outlive_the_server(skyloop, serve, monkeypatch, fate):
    Path("scene.toml").write_text("timeout_s = 1")
    served, dispatch, released = serve(), network.dispatch, threading.Event()

    def failing(sim, name, arguments):
        if (
            sim is served.sim
            and name == "simContinueForTime"
            and Path("out/episodes/oracle-0").exists()
        ):
            released.wait(10) if fate == "hangs" else served._task.cancel()
        return dispatch(sim, name, arguments)

    monkeypatch.setattr(network, "dispatch", failing)
    command = [*SHORT, "--scene", "scene.toml", "--out", "out", "--backend"]
    status, _, errors = skyloop(*command, served.address)
    released.set()
    assert (status, {"hangs": "within 1 s", "dies": "lost airsim://"}[fate] in errors) == (2, True)
    assert [path.name for path in Path("out/episodes").iterdir()] == ["oracle-0"]
    status, _, errors = skyloop(*command, serve().address)
    assert (status, "keeping them" in errors) == (0, True)


def test_a_user_serves_checks_runs_and_stops(skyloop, serve_command):
    assert skyloop("airsim", "settings", "forest_trail", "--out", "settings.json")[0] == 0
    assert read_settings(Path("settings.json")).no_effect == ()
    Path("settings.json").write_text(
        Path("settings.json").read_text().replace("{", '{"LocalHostIp": "0.0.0.0",', 1)
    )
    server, address = serve_command("--dialect", "colosseum", "--scene-out", "scene.toml")
    assert address.startswith("airsim://127.0.0.1:")
    found = json.loads(skyloop("airsim", "check", address, "--json")[1])
    assert (found["dialect"], found["vehicles"], found["width"]) == ("colosseum", ["Skyloop1"], 320)
    assert found["images_per_s"] > 0 and "front_center" in found["cameras"]["Skyloop1"]

    watcher = Client(address, 10)
    with gymnasium.make("Skyloop/ForestTrail-v0", backend=address, scene="scene.toml") as env:
        assert env.spec.nondeterministic
        starts = [env.reset(seed=seed)[1]["position"] for seed in (0, 1, 2)]
        assert len({start.round().tobytes() for start in starts}) == 3
        classes = env.unwrapped.task.backend.capture(
            0, env.unwrapped.settings.camera, truth=True
        ).classes
        assert {1, 2, 3, 4} <= set(np.unique(classes))  # floor, trail, trees and undergrowth

    command = [
        sys.executable,
        "-m",
        "scenarios.forest_trail",
        "--backend",
        address,
        "--scene",
        "scene.toml",
    ]
    with subprocess.Popen(command) as run:
        while not Path("results/runs/forest_trail/episodes").exists() or not watcher.call(
            "simIsPaused"
        ):
            assert run.poll() is None
            time.sleep(0.02)
        run.terminate()
    assert (run.returncode, watcher.call("simIsPaused")) == (130, False)
    server.terminate()
    assert server.wait(10) == 0


def test_an_exported_world_loads_as_the_same_place(skyloop):
    assert (
        skyloop("export", "forest", "--seed", "1", "--set", "length_m=5", "--out", "a.glb")[0] == 0
    )
    scene, built = trimesh.load("a.glb"), build_world("forest", 1, "standard", {"length_m": 5})
    route = read_scene(Path("a.toml")).route
    trail = scene.geometry["trail_0"].vertices @ FROM_NED
    assert np.linalg.norm(trail[:, None] - route.points[::20], axis=2).min(axis=0).max() < 0.2
    assert (
        min(
            scene.geometry[name].face_normals[:, 1].mean() for name in ("trail_0", "forest_floor_0")
        )
        > 0.9
    )
    trees = [
        name
        for name in scene.graph.nodes_geometry
        if name.startswith("fir_") and name.count("_") == 1
    ]
    poses = built.world.scene.geometry.instances.pose[[int(name[4:]) - 1 for name in trees]]
    np.testing.assert_allclose(
        [scene.graph[name][0][:3, 3] @ FROM_NED for name in trees], poses[..., 3], atol=1e-3
    )
    assert {mesh.visual.material.alphaMode for mesh in scene.geometry.values()} == {None, "MASK"}
    assert "new .glb" in skyloop("export", "forest", "--out", "a.glb")[2]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n0,0,-1.5\n20,2.5,-2\n",
        "\ufeffMy flight\r\n\r\nTime;North (m);East (m);Down (m)\r\n"
        "0;0;0;-1,5\r\n;;;\r\n1;20;2,5;-2\r\n",
        '"Z", "Y", "X",\n-1.5, 0, 0,\n"-2", 2.5, 2e1,\n',
        "# truth\n# time tx ty tz qx qy qz qw\n0 0 0 -1.5 0 0 0 1\n1 20 2.5 -2 0 0 0 1\n",
        "0 0 0 -1.5 0 0 0 1\n\n1  20 2.5 -2 0 0 0 1",
        "TimeStamp\tPOS_X\tPOS_Y\tPOS_Z\tQ_W\tImageFile\n"
        "0\t0\t0\t-1.5\t1\t\n1\t20\t2.5\t-2\t1\ta.png;b.png\n",
    ],
)
def test_a_route_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "route").write_bytes(text.encode())
    assert read_trajectory(tmp_path / "route").positions.tolist() == [[0, 0, -1.5], [20, 2.5, -2]]


@pytest.mark.parametrize(
    ("scene", "route", "message"),
    [
        ("rout = 'r.csv'", "", "unknown field `rout`"),
        ("route = 'r.csv'", "1,2,3\n4,5,6", "needs a header"),
        ("route = 'r.csv'", "x,y,z\n1,2,3\n4,five,6", "line 3"),
        ("route = 'r.csv'", "x,y,z\n1,2,3\n#DIV/0!,5,6", "line 3"),
        ("route = 'r.csv'", "x,y,z\n1,5,2,5,3,5", "6 values, for 3 columns"),
        ("route = 'r.csv'", "x,north,y,z\n1,2,3,4", "2 columns that could be x"),
        ("route = 'r.csv'", "x,y,z\n0,0,0\n0,0,-50", "must be 10 to"),
        ("route = 'r.csv'", "VehicleName,x,y,z\nA,0,0,0\nB,30,0,0", "records A, B"),
    ],
)
def test_a_bad_scene_names_its_fault(tmp_path, scene, route, message):
    (tmp_path / "scene.toml").write_text(scene)
    (tmp_path / "r.csv").write_text(route)
    with pytest.raises(ValueError, match=message):
        read_scene(tmp_path / "scene.toml")
