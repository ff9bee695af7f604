"""The episode loop."""

import traceback
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

import agents
from agents.loading import ModelError
from perception.images import encode_image, resized, unstretched
from scenarios.harness.records import write_csv, write_tum

LEAD_UP_S = 2.0  # a failure is stored with the views this long before it, halfway, and at the end
THUMBNAIL_WIDTH = 320
MOST_REPORTS = 10_000  # at one step


@dataclass(frozen=True)
class Columns:
    """What a scenario records at each step, besides the time and the event."""

    truth: Sequence[str]  # keys of `info`
    action: Sequence[str]
    failures: Sequence[str]  # events
    strain: str  # the truth whose largest size marks an episode's worst moment
    logs: Mapping[str, Sequence[str]] = field(default_factory=dict)  # keys of `info` that hold rows
    reports: Sequence[str] = ()  # of the rows that an agent's `reports()` gives


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"


def _checked(action: Any, env: Env[Any, Any]) -> np.ndarray:
    values = np.asarray(action, float)
    if values.shape != env.action_space.shape or not np.isfinite(values).all():
        wanted = "×".join(map(str, env.action_space.shape or (1,)))
        raise ValueError(f"the action must be {wanted} finite numbers, not {action!r}")
    return values


def _reported(agent: agents.Agent, names: Sequence[str]) -> np.ndarray:
    given: Any = getattr(agent, "reports", list)()
    rows = np.asarray(given, float)
    if rows.size and (
        rows.shape[1:] != (len(names),) or len(rows) > MOST_REPORTS or not np.isfinite(rows).all()
    ):
        raise ValueError(
            f"reports() must give up to {MOST_REPORTS:,} finite rows of {', '.join(names)}, not"
            f" {given!r}"
        )
    return rows.reshape(-1, len(names))


def thumbnail(image: np.ndarray) -> np.ndarray:
    height = max(round(len(image) * THUMBNAIL_WIDTH / image.shape[1]), 1)
    return np.array(resized(image, (THUMBNAIL_WIDTH, height)))


def main_view(observation: Any) -> np.ndarray | None:
    """The image, or a team's middle one."""
    image = observation.get("image") if isinstance(observation, dict) else None
    return image if image is None or image.ndim == 3 else image[len(image) // 2]


class Moments:
    """Keeps what the agent saw before each failure, and before its worst moment."""

    def __init__(self, env: Env[Any, Any], columns: Columns, folder: Path) -> None:
        self.columns, self.folder = columns, folder
        self.stretch = env.get_wrapper_attr("settings").camera.stretch
        self.seen: deque[np.ndarray] = deque(maxlen=int(LEAD_UP_S * env.metadata["render_fps"]) + 1)
        self.worst: tuple[float, list[np.ndarray]] = -1.0, []

    def _write(self, name: str, strip: list[np.ndarray]) -> None:
        if strip:
            (self.folder / name).write_bytes(
                encode_image(unstretched(np.hstack(strip), self.stretch))
            )

    def note(self, step: int, observation: Any, outcome: dict[str, Any]) -> None:
        if (image := main_view(observation)) is None:
            return
        seen, strain = self.seen, abs(outcome[self.columns.strain])
        seen.append(thumbnail(image))
        strip = [seen[0], seen[len(seen) // 2], seen[-1]]
        if len(seen) == seen.maxlen and strain > self.worst[0]:
            self.worst = strain, strip
        if outcome["event"] in self.columns.failures:
            self._write(f"failure-{step}.jpg", strip)
            seen.clear()

    def close(self) -> None:
        self._write("worst.jpg", self.worst[1])


def _write_steps(
    folder: Path, columns: Columns, infos: list[dict[str, Any]], actions: list[np.ndarray]
) -> None:
    def column(key: str) -> np.ndarray:
        return np.array([each[key] for each in infos])

    numbers = (
        np.column_stack(
            [*map(column, ["time_s", *columns.truth]), np.reshape(actions, (len(actions), -1))]
        ).round(4)
        + 0.0
    )
    names = list(columns.action)
    if actions[0].ndim == 2:
        names = [f"{name}_{vehicle}" for vehicle in range(len(actions[0])) for name in names]
    rows = ([*row, each["event"]] for row, each in zip(numbers.tolist(), infos, strict=True))
    write_csv(folder / "steps.csv", ["time_s", *columns.truth, *names, "event"], rows)
    write_tum(folder / "trajectory.tum", *map(column, ["time_s", "position", "orientation"]))
    for name, header in {
        **columns.logs,
        **({"reports": columns.reports} if columns.reports else {}),
    }.items():
        logged = (
            [f"{value:.10g}" for value in np.round([each["time_s"], *row], 5) + 0.0]
            for each in infos
            for row in each.get(name, ())
        )
        write_csv(folder / f"{name}.csv", ["time_s", *header], logged)


def run_episode(
    env: Env[Any, Any],
    agent: agents.Agent,
    seed: int,
    columns: Columns,
    folder: Path,
    watch: Callable[[Any], None],
) -> tuple[str, float, str | None]:
    """Fly one episode, and write its steps. Returns how and when it ended, and any agent's error.

    `watch` is shown each observation that the agent has acted on.
    """
    observation, info = env.reset(seed=seed)
    infos, actions = [info], [np.zeros(env.action_space.shape or ())]
    moments, error, has_ended = Moments(env, columns, folder), None, False
    while not has_ended:
        try:
            if len(infos) == 1 or info["event"] in columns.failures:
                agents.reset(agent)  # after an intervention too: what it remembers is stale
            action = _checked(agent(observation), env)
            if columns.reports:
                info["reports"] = _reported(agent, columns.reports)
        except (Exception, SystemExit) as raised:  # the user's code may raise anything
            error = describe(raised)
            (folder / "traceback.txt").write_text(traceback.format_exc(), encoding="utf-8")
            break
        watch(observation)
        following, _, terminated, truncated, info = env.step(action)
        moments.note(len(infos), observation, info)
        observation, has_ended = following, terminated or truncated
        infos.append(info)
        actions.append(action)
    moments.close()
    _write_steps(folder, columns, infos, actions)
    return "agent_error" if error else info["event"], round(float(info["time_s"]), 4), error
