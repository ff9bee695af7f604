"""The episode loop."""

import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import imageio_ffmpeg
import numpy as np
from gymnasium import Env

import agents
from perception.images import encode_image, resized
from scenarios.harness.folders import write_json
from scenarios.harness.records import Outcome, write_csv, write_tum

LEAD_UP_S = 2.0  # a failure is stored with the views this long before it, halfway, and at the end
THUMBNAIL_WIDTH = 320


@dataclass(frozen=True)
class Columns:
    """What a scenario records at each step, besides the time and the event."""

    truth: Sequence[str]  # keys of `info`
    action: Sequence[str]
    failures: Sequence[str]  # events
    strain: str  # the truth whose largest size marks an episode's worst moment


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _checked(action: Any, env: Env[Any, Any]) -> np.ndarray:
    values = np.asarray(action, float)
    if values.shape != env.action_space.shape or not np.isfinite(values).all():
        wanted = np.prod(env.action_space.shape or 1)
        raise ValueError(f"the action must be {wanted} finite numbers, not {action!r}")
    return values


@contextmanager
def _video(path: Path, env: Env[Any, Any]) -> Iterator[Callable[[], None]]:
    """Yields a function that films the present instant."""

    def frame() -> np.ndarray:
        image: Any = env.render()
        height, width = image.shape[:2]
        return cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # H.264

    size = frame().shape[1::-1]
    rate = env.metadata["render_fps"]
    quick = ["-preset", "veryfast", "-threads", "1"]
    writer = imageio_ffmpeg.write_frames(
        str(path.absolute()), size, fps=rate, macro_block_size=2, output_params=quick
    )
    writer.send(None)
    try:
        yield lambda: writer.send(frame())
    finally:
        writer.close()


@contextmanager
def _no_video() -> Iterator[Callable[[], None]]:
    yield lambda: None


def thumbnail(image: np.ndarray) -> np.ndarray:
    height = max(round(len(image) * THUMBNAIL_WIDTH / image.shape[1]), 1)
    return np.array(resized(image, (THUMBNAIL_WIDTH, height)))


def run_episode(
    env: Env[Any, Any],
    agent: agents.Agent,
    system: str,
    seed: int,
    columns: Columns,
    folder: Path,
    video: bool,
) -> None:
    """Fly one episode and write its record. An exception in the agent ends it as an error."""
    observation, info = env.reset(seed=seed)
    seen: deque[np.ndarray] = deque(maxlen=int(LEAD_UP_S * env.metadata["render_fps"]) + 1)
    infos = [info]
    actions = [np.zeros(len(columns.action))]
    error = None
    worst: tuple[float, list[np.ndarray]] = -1.0, []
    has_ended = False
    with _video(folder / "video.mp4", env) if video else _no_video() as film:
        while not has_ended:
            film()
            if isinstance(observation, dict):
                seen.append(
                    thumbnail(
                        np.reshape(observation["image"], (-1, *observation["image"].shape[-2:]))
                    )
                )
            try:
                if len(infos) == 1 or infos[-1]["event"] in columns.failures:
                    agents.reset(agent)  # after an intervention too: what it remembers is stale
                action = _checked(agent(observation), env)
            except (Exception, SystemExit) as raised:  # the user's code may raise anything
                error = describe(raised)
                (folder / "traceback.txt").write_text(traceback.format_exc(), encoding="utf-8")
                break
            observation, _, terminated, truncated, info = env.step(action)
            has_ended = terminated or truncated
            infos.append(info)
            actions.append(action)
            strip = [seen[0], seen[len(seen) // 2], seen[-1]] if seen else []
            if len(seen) == seen.maxlen and abs(info[columns.strain]) > worst[0]:
                worst = abs(info[columns.strain]), strip
            if info["event"] in columns.failures and strip:
                (folder / f"failure-{len(infos) - 1}.jpg").write_bytes(
                    encode_image(np.hstack(strip))
                )
                seen.clear()
    if worst[1]:
        (folder / "worst.jpg").write_bytes(encode_image(np.hstack(worst[1])))

    def column(key: str) -> np.ndarray:
        return np.array([each[key] for each in infos])

    numbers = np.column_stack([*map(column, ["time_s", *columns.truth]), actions]).round(4) + 0.0
    rows = ([*row, each["event"]] for row, each in zip(numbers.tolist(), infos, strict=True))
    write_csv(folder / "steps.csv", ["time_s", *columns.truth, *columns.action, "event"], rows)
    write_tum(folder / "trajectory.tum", *map(column, ["time_s", "position", "orientation"]))
    write_json(
        folder / "outcome.json",
        Outcome(
            system,
            seed,
            "agent_error" if error else info["event"],
            round(float(info["time_s"]), 4),
            error,
        ),
    )
