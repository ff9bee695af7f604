import numpy as np
import pytest

from agents.trail import steer_by_pose
from agents.trail_memory import TrailMemory
from envs.forest_trail import ForestTrailEnv
from perception.trail.estimates import BIN_CENTRES, LINE_M, strongest_peaks
from scenarios.forest_trail.views import across_image


@pytest.mark.parametrize(
    ("latency", "camera"), [(0.0, {}), (0.3, {"fov_deg": 70, "roll_deg": 8, "yaw_deg": 5})]
)
def test_with_perfect_sight_the_memory_knows_the_offset(latency, camera):
    env = ForestTrailEnv(
        forest={"length_m": 50, "wind_mps": 4}, camera=camera | {"width": 16, "height": 9}
    )
    lens, rng = env.settings.camera, np.random.default_rng(0)
    memory, lines, errors, offsets = TrailMemory(lens.fov_deg, lens.mount, 0.1, latency), [], [], []
    observation, info = env.reset(seed=1)
    while not info["event"]:
        points = env.task.route.point(info["along_m"] + np.array(LINE_M))
        lines.append(across_image(points, env.task.backend.capture(0, lens), lens))
        memory.move(observation["attitude"], observation["gps"][3:], observation["altimeter"][0])
        memory.sight(np.array(lines[max(len(lines) - 1 - round(latency * 10), 0)]), np.ones(4))
        errors.append(memory.pose()[0] - info["offset_m"])
        offsets.append(info["offset_m"])
        swerve = [0, 0.4 * np.sin(len(lines) / 8), rng.normal(0, 0.2)]
        observation, *_, info = env.step(steer_by_pose(*memory.pose()) + swerve)
    assert info["event"] == "goal"
    assert np.sqrt(np.mean(np.square(errors[20:]))) < 0.05 < 0.2 < np.std(offsets)


def test_at_a_fork_the_likelier_branch_is_taken_whole():
    left, right = (np.exp(-(((BIN_CENTRES - at) / 0.03) ** 2)) for at in (-0.4, 0.31))
    line, certainty = strongest_peaks(0.3 * left / left.sum() + 0.7 * right / right.sum())
    assert (line, certainty) == pytest.approx((0.31, 0.7), abs=1e-3)
