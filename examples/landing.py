"""A whole scenario in one file: land on a pad. A model returns the pad's pixel, as x and y.

skyloop run examples/landing.py --model examples/landing.py:brightest --agent blind
skyloop sweep examples/landing.py --model examples/landing.py:brightest --vary wind=0:4:5
"""

from typing import Any

import cv2
import gymnasium
import numpy as np

from envs.backend import Camera
from envs.settings import TaskSettings
from envs.task import Setup, image_space
from scenarios.harness.episode import Columns
from scenarios.harness.scenario import Scenario
from scenarios.harness.scores import Scores
from scenarios.harness.settings import with_model_settings
from scenarios.harness.statistics import bootstrap, success_rate

SIDE, PAD_M = 64, 0.5


class Settings(TaskSettings, frozen=True):
    camera: Camera = Camera(SIDE, SIDE)
    wind: float = 0.3  # m/s
    height_m: float = 4.0


class LandingEnv(gymnasium.Env):
    """The drone sinks at 1 m/s. An action is its speed to the right and backwards, over 2 m/s."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, **arguments: Any) -> None:
        self.settings = Setup(Settings, **arguments).settings
        self.observation_space = gymnasium.spaces.Dict(image=image_space(self.settings.camera))

    def render(self) -> np.ndarray:
        image = self.np_random.integers(40, 120, (SIDE, SIDE, 3), np.uint8)
        x, y = (SIDE / 2 - 8 * self.position[:2]).round().astype(int).tolist()
        return cv2.circle(image, (x, y), 4, (255, 255, 255), -1)

    def _outcome(self) -> tuple[dict, dict]:
        miss = float(np.hypot(*self.position[:2]))
        event = "" if self.position[2] < -1e-6 else "goal" if miss < PAD_M else "missed"
        pose = {"position": self.position.copy(), "orientation": np.array([0, 0, 0, 1.0])}
        time_s = self.settings.height_m + self.position[2]
        return {"image": self.render()}, pose | {"time_s": time_s, "miss_m": miss, "event": event}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.position = np.append(self.np_random.uniform(-3, 3, 2), -self.settings.height_m)
        return self._outcome()

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        gust = self.settings.wind * self.np_random.normal(0.7, 0.5, 2)
        self.position += 0.1 * np.append(2 * action.clip(-1, 1) + gust, 1)
        observation, info = self._outcome()
        return observation, -info["miss_m"], bool(info["event"]), False, info


class LandingScores(Scores):
    def measure(self, system: Any, worlds: Any) -> dict:
        episodes = [self.run.episode(system, self.seeds[world]) for world in worlds]
        ends = [(each.outcome.ended == "goal", each.steps()["miss_m"][-1]) for each in episodes]
        landed, misses = zip(*ends, strict=True)
        return {"success_rate": success_rate(landed), "miss_m": bootstrap(misses, "m", "lower")}


class Landing(Scenario):
    name, environment = "landing", "Landing-v0"
    settings, environment_settings = with_model_settings(Settings), Settings
    columns = Columns(["miss_m"], ["right", "back"], failures=["missed"], strain="miss_m")
    headline = {"success_rate": "Landed", "miss_m": "Miss"}
    sightless = {"blind": lambda settings: lambda observation: np.zeros(2)}

    def controller(self, model: Any, system: Any, settings: Any) -> Any:
        return lambda observation: (np.asarray(model(observation["image"])) - SIDE / 2) / 8

    def scores(self, run: Any) -> Scores:
        return LandingScores(run)


def brightest(image: np.ndarray) -> tuple[float, float]:
    rows, columns = np.nonzero(image[..., 0] > 200)
    return (columns.mean(), rows.mean()) if len(rows) else (SIDE / 2, SIDE / 2)


if "Landing-v0" not in gymnasium.registry:
    gymnasium.register("Landing-v0", LandingEnv)
SCENARIO = Landing()
