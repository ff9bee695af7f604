"""`skyloop plot`, and the files that it reads."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from envs.trajectories import read_trajectory
from scenarios.harness.trajectory_errors import cross_track

LANDING = Path(__file__).parents[1] / "examples" / "landing.py"


def tum(path, times, positions):
    np.savetxt(path, np.column_stack([times, positions, np.tile([0, 0, 0, 1], (len(times), 1))]))


def test_the_known_answer_for_fr1_xyz(skyloop, real_data):
    estimate, truth = (
        real_data("trajectories") / f"freiburg1_xyz-{name}.txt"
        for name in ("rgbdslam", "groundtruth")
    )
    plain, aligned = (
        json.loads(skyloop("plot", estimate, "--reference", truth, "--json", *more)[1])
        for more in ([], ["--align"])
    )
    assert plain["poses"] == 785
    assert (round(plain["position_rmse_m"], 6), round(aligned["position_rmse_m"], 6)) == (
        0.020079,
        0.01347,
    )


def test_real_kitti_euroc_and_airsim_files(real_data):
    kitti = read_trajectory(real_data("trajectories") / "kitti_00_start.txt")
    assert (kitti.up, kitti.times, kitti.positions[1].round(3).tolist()) == (
        "-y",
        None,
        [-0.047, -0.028, 0.859],
    )
    euroc = read_trajectory(real_data("trajectories") / "euroc_v102_start.csv")
    assert euroc.positions[0].tolist() == [0.515356, 1.996773, 0.971104]
    assert euroc.times[1] - euroc.times[0] == pytest.approx(0.005, abs=1e-5)
    recording = read_trajectory(next(real_data("airsim").glob("*rec*")))
    assert (recording.up, recording.times[1] - recording.times[0]) == (
        "-z",
        pytest.approx(0.841, abs=1e-4),
    )


def test_errors_of_a_late_flight_beside_a_line(skyloop):
    times = np.arange(100) / 10
    tum("truth.tum", times, np.outer(times, [2, 0, 0]))
    tum("flown.tum", times[::2] + 0.004, np.outer(times[::2], [2, 0, 0]) + np.array([-0.4, 0.3, 0]))
    status, output, _ = skyloop(
        "plot", "flown.tum", "--reference", "truth.tum", "--json", "--out", "a.png"
    )
    scores = json.loads(output)
    assert (status, scores["poses"], Path("a.png").exists()) == (0, 50, True)
    assert (scores["position_rmse_m"], scores["deviation_rms_m"]) == pytest.approx((0.5, 0.3))
    tum("later.tum", times + 50, np.outer(times, [2, 0, 0]))
    assert "no poses match in time" in skyloop("plot", "later.tum", "--reference", "truth.tum")[1]


def test_cross_track_is_the_distance_to_the_nearest_segment():
    rng = np.random.default_rng(0)
    path = rng.normal(0, 3, (30, 2)).cumsum(axis=0)
    path[-1] = path[0]
    points = path.mean(axis=0) + rng.normal(0, 6, (200, 2))
    starts, steps = path[:-1], np.diff(path, axis=0)
    shares = (((points[:, None] - starts) * steps).sum(axis=2) / (steps**2).sum(axis=1)).clip(0, 1)
    expected = np.linalg.norm(points[:, None] - starts - shares[..., None] * steps, axis=2).min(
        axis=1
    )
    np.testing.assert_allclose(np.abs(cross_track(points, path)), expected, atol=1e-3)
    assert cross_track(np.array([[1.0, 5]]), np.array([[0.0, 0], [0, 9]])) == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,z\n0,1.5,2,3\n0.5,4,5,-6\n",
        "\ufeffFlight 7\r\n\r\nTime (s);X;Y;Z\r\n0;1,5;2;3\r\n;;;\r\n0,5;4;5;\u22126\r\n",
        'note\tz [mm]\ty [cm]\tx\ttime_ms\n"a\tb"\t3000\t200\t1.5\t0\nc\t-6000\t500\t4\t500\n',
        '"t", "x", "y", "z",\n"0", "1.5", "2", "3",\n"0.5", "4", "5", "-6",\n',
        "# a comment\n0 1.5 2 3 0 0 0 1\n 0.5  4 5 -6 0 0 0 1 \n",
    ],
)
def test_a_file_loads_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    found = read_trajectory(tmp_path / "t.csv")
    np.testing.assert_allclose(
        np.column_stack([found.times, found.positions]), [[0, 1.5, 2, 3], [0.5, 4, 5, -6]]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,2,3\n1,2,3,4", "could be anything"),
        ("x,y,z\n1,2,3\n\n4,5\n", "line 4"),
        ("x,y,z\n1,2,3\n4,nan,5", "line 3"),
        ("x,y,z\n", "no positions"),
    ],
)
def test_an_ambiguous_or_broken_file_says_why(skyloop, text, cause):
    Path("t.csv").write_text(text)
    status, _, errors = skyloop("plot", "t.csv")
    assert (status, cause in errors) == (2, True)


def test_a_run_is_drawn_and_evo_reads_it(skyloop, tmp_path):
    skyloop(
        "run",
        LANDING,
        f"--model={LANDING}:brightest",
        "--agent=blind",
        "--seeds=3",
        "--workers=1",
        "--out=run",
    )
    status, output, _ = skyloop("plot", "run")
    assert status == 0 and "blind-3: 41 poses" in output and Path("trajectories.png").exists()
    # It is GPL, so it runs as a program of its own.
    command = [
        Path(sys.executable).with_name("evo_traj"),
        "tum",
        "run/episodes/blind-3/trajectory.tum",
    ]
    assert (
        "41 poses"
        in subprocess.run(
            command, env={"HOME": str(tmp_path)}, capture_output=True, text=True, check=True
        ).stdout
    )
