"""A scene file: the truth about a world that the simulator itself cannot give."""

import csv
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from envs.backend import Actor, Metres
from envs.route import Route, route_through
from envs.trajectories import read_trajectory

MAX_BYTES = 1_000_000
_GENERATED = b"# Written by Skyloop, which may write it again. Delete this line to protect edits.\n"

Positive = Annotated[float, Meta(gt=0, le=1e4)]


class _Keys(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Landmark(_Keys, frozen=True):
    name: str
    centre: tuple[Metres, Metres, Metres]
    size: tuple[Positive, Positive, Positive]


class Generated(_Keys, frozen=True):
    """The embedded world that the scene is, where it is one."""

    name: str
    seed: Annotated[int, Meta(ge=0)]
    conditions: dict[str, Any]


class SceneFile(_Keys, frozen=True):
    """Positions are NED metres about the PlayerStart."""

    format: Literal[1] = 1
    route: str | None = None  # a trajectory file, beside this one
    route_frame: Literal["world", "vehicle"] | None = None  # a recording is in its vehicle's
    route_height_m: Metres | None = None  # above the ground; if absent, it is flown as it is
    route_width_m: Positive | None = None
    vehicles: list[str] = []
    camera: str = "front_center"
    timeout_s: Annotated[float, Meta(gt=0, le=3600)] = 20.0
    patrol_area: list[tuple[Metres, Metres]] = []  # a polygon's corners
    classes: Annotated[dict[str, list[str]], Meta(max_length=250)] = {}  # mesh names, with * and ?
    landmarks: list[Landmark] = []
    actors: Annotated[list[Actor], Meta(max_length=10_000)] = []
    world: Generated | None = None


@dataclass(frozen=True)
class SceneTruth:
    file: SceneFile
    route: Route | None = None  # in the file's own frame; its widths are inf where unknown
    is_about_vehicle: bool = False


def _read_route(path: Path, file: SceneFile) -> tuple[Route, bool]:
    trajectory = read_trajectory(path)
    positions, widths = trajectory.positions, trajectory.widths
    if widths is None or file.route_width_m:
        widths = np.full(len(positions), file.route_width_m or np.inf)
    if trajectory.vehicles is not None and len(names := np.unique(trajectory.vehicles)) > 1:
        if not file.vehicles or file.vehicles[0] not in names:
            raise ValueError(
                f"{path} records {', '.join(names)}: name one in the scene's `vehicles`"
            )
        positions, widths = (
            each[trajectory.vehicles == file.vehicles[0]] for each in (positions, widths)
        )
    try:
        route = route_through(positions, widths)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return route, file.route_frame == "vehicle" if file.route_frame else trajectory.is_recording


def read_scene(path: Path) -> SceneTruth:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a scene file")
    try:
        file = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), SceneFile)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a scene file in UTF-8: {error}") from error
    if file.route is None:
        return SceneTruth(file)
    return SceneTruth(file, *_read_route(path.parent / file.route.replace("\\", "/"), file))


def write_scene(path: Path, route: Route, truth: SceneFile) -> None:
    """For an embedded world. The route goes into a CSV file beside it."""
    beside = path.with_suffix(".route.csv")
    is_ours = path.exists() and path.read_bytes().startswith(_GENERATED)
    if not is_ours and (path.exists() or beside.exists()):
        raise ValueError(
            f"{path} or {beside.name} exists, and is not Skyloop's; choose another name"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with beside.open("w", newline="") as file:
        count = 4 if np.isfinite(route.width).all() else 3
        rows = np.column_stack([route.points, route.width])[:, :count].round(4).tolist()
        csv.writer(file).writerows([["north_m", "east_m", "down_m", "width_m"][:count], *rows])
    scene = msgspec.structs.replace(truth, route=beside.name)
    draft = path.with_name(f".unfinished-{path.name}")
    draft.write_bytes(_GENERATED + b"format = 1\n" + msgspec.toml.encode(scene))
    draft.replace(path)
