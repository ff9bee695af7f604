"""`skyloop sweep`, here and on Ray."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scenarios.harness.statistics import Metric
from scenarios.harness.sweep_report import breaking_point

LANDING = Path(__file__).parents[1] / "examples" / "landing.py"
MODEL = """
import os, pathlib, numpy as np, helper
def f(image):
    fuse = pathlib.Path(os.environ["FUSE"])
    if fuse.exists() and len([*fuse.parent.glob("out/*/*/episodes/m*")]) >= int(fuse.read_text()):
        fuse.unlink()
        os.kill(os.getppid(), 9)  # the worker or driver that it runs under
    pad = np.argwhere(image[..., 0] > helper.WHITE)
    return pad.mean(axis=0)[::-1] if len(pad) else (32, 32)
"""
SWEEP = ["sweep", "mine/landing.py", "--model=mine/m.py:f", "--vary=wind=0:3:4", "--seeds=0-5"]


@pytest.fixture
def local(skyloop, tmp_path, monkeypatch):
    Path("mine").mkdir()
    shutil.copy(LANDING, "mine")
    Path("mine/m.py").write_text(MODEL)
    Path("mine/helper.py").write_text("WHITE = 200")
    monkeypatch.setenv("FUSE", str(tmp_path / "fuse"))
    status, output, errors = skyloop(*SWEEP, "--out=local", "--workers=1")
    assert status == 0, errors
    return output


def records(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in Path(folder).glob("points/*/episodes/[!.]*/*")
    }


def test_it_names_the_first_value_that_fails_on_each_side():
    def rates(*values):
        return [Metric(value, None, None, 1, "fraction", "higher") for value in values]

    assert breaking_point("sun", [1, 2, 3, 4, 5], rates(0.2, 0.95, 1, 0.5, 0.95), 0.9) == (
        [1, 4],
        "starts to fail as sun falls from 2 to 1, and as sun rises from 3 to 4",
    )
    assert breaking_point("season", ["summer", "snow"], rates(1, 0), 0.9)[0] == ["snow"]
    assert breaking_point("sun", [1, 2], rates(1, 1), 0.9) == ([], "holds at every sun tried")


def test_a_sweep_finds_the_wind_that_is_too_strong(local, skyloop):
    # Wind of w leaves the lander 0.49 w from a pad of 0.5 m.
    assert json.loads(Path("local/sweep.json").read_text())["findings"][0]["fails_at"] == [1]
    assert "starts to fail as wind rises from 0 to 1" in local
    assert (
        Path("local/figures/sweep_1.png").exists() and skyloop("report", "local/points/2")[0] == 0
    )
    assert "did you mean wind" in skyloop(*SWEEP[:3], "--vary=wnid=1,2")[2]


@pytest.mark.skipif(os.name == "nt", reason="kills by signal")
def test_a_killed_worker_or_driver_loses_no_finished_episode(local):
    def sweep(workers, dies_after=None):
        if dies_after:
            Path("fuse").write_text(str(dies_after))
        command = [
            sys.executable,
            "-m",
            "scenarios.cli",
            *SWEEP,
            "--out=out",
            f"--workers={workers}",
        ]
        return subprocess.run(command, capture_output=True, text=True)

    assert sweep(1, dies_after=4).returncode == -9
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("*/*/episodes/m*/*")}
    assert len({path.parent for path in written}) == 4
    assert "a worker process died" in sweep(2, dies_after=9).stderr
    assert sweep(1).returncode == 0
    assert records("out") == records("local")
    assert written == {path: path.stat().st_mtime_ns for path in written}


CLUSTER = """
import os, subprocess, sys, tempfile
from ray.cluster_utils import Cluster
here = os.getcwd()
os.chdir(tempfile.mkdtemp())  # where the driver's relative paths lead nowhere
node = {"num_cpus": 1, "object_store_memory": 80_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(True, head_node_args=node | {"include_dashboard": False})
try:
    cluster.add_node(**node)
    status = subprocess.run([*sys.argv[1:], "--ray", cluster.address], cwd=here).returncode
finally:
    cluster.shutdown()
sys.exit(status)
"""


@pytest.mark.skipif(os.name == "nt", reason="kills by signal")
def test_two_ray_nodes_give_the_local_sweep_though_a_worker_dies(local):
    Path("fuse").write_text("0")
    on_loopback = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    sweep = [sys.executable, "-m", "scenarios.cli", *SWEEP, "--out=ray"]
    subprocess.run(
        [sys.executable, "-c", CLUSTER, *sweep],
        env=os.environ | on_loopback,
        check=True,
        timeout=200,
    )
    assert not Path("fuse").exists()
    assert records("ray") == records("local") != {}
    assert Path("ray/sweep.json").read_bytes() == Path("local/sweep.json").read_bytes()
