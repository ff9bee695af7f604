"""`skyloop plot`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from scenarios.cli import options

SUFFIXES = (".png", ".pdf", ".svg", ".jpg")
MOST_TRACKS = 200


def _read(path: Path, up: Any) -> dict[str, Any]:
    """By name. A recording has a trajectory for each vehicle."""
    import numpy as np

    from envs.trajectories import read_trajectory

    file = path / "trajectory.tum" if path.is_dir() else path
    found, is_ours = read_trajectory(file), (file.parent / "outcome.json").exists()
    found = replace(found, up=up or ("-z" if is_ours else found.up))
    name = file.parent.name if is_ours else str(path)
    if found.vehicles is None or len(vehicles := np.unique(found.vehicles)) == 1:
        return {name: found}
    return {
        f"{name}: {each}": replace(
            found,
            positions=found.positions[own],
            times=None if found.times is None else found.times[own],
        )
        for each in vehicles
        for own in [found.vehicles == each]
    }


def _in_run(folder: Path, seed: int | None) -> tuple[list[Path], Path]:
    """Every system's episode in one world, and that world's route."""
    from scenarios.cli.records import open_run
    from scenarios.harness.records import episode_folder

    run = open_run(folder)
    if (seed := run.config.seeds[0] if seed is None else seed) not in run.config.seeds:
        raise ValueError(f"{folder} has no world {seed}")
    return [episode_folder(folder, each, seed) for each in run.systems("main")], run.world(
        seed
    ) / "route.csv"


def _against(
    name: str, found: Any, truth: Any, max_gap: float, align: bool
) -> tuple[Any, dict[str, Any]]:
    import numpy as np

    from scenarios.harness import trajectory_errors as errors
    from scenarios.harness.trajectory_figure import Track

    ours, theirs = errors.matched(found, truth, max_gap)
    positions = found.positions
    scores = dict[str, Any](poses=len(ours) or len(found.positions), matched=len(ours))
    if align:
        if len(ours) < 3:
            raise ValueError(
                f"--align needs 3 poses that match in time, and {name} has {len(ours)}"
            )
        positions = errors.aligned(positions, positions[ours], truth.positions[theirs])
    gaps = np.linalg.norm(positions[ours] - truth.positions[theirs], axis=1)
    points = errors.upright(positions, truth.up)
    deviations = errors.cross_track(points, errors.upright(truth.positions, truth.up))
    scores["position_rmse_m"] = float(np.sqrt(np.mean(gaps**2))) if len(gaps) else None
    scores |= {
        "deviation_rms_m": errors.deviation_rms(points, deviations),
        "deviation_max_m": float(np.abs(deviations).max()),
    }
    return Track(name, points, deviations), scores


def _in_words(scores: dict[str, Any]) -> str:
    words = f"{scores['poses_read']:,} poses over {scores['length_m']:.2f} m"
    if "deviation_rms_m" in scores:
        words += (
            f"; deviation {scores['deviation_rms_m']:.4f} m RMS and {scores['deviation_max_m']:.4f}"
            " m at most; "
        )
        words += (
            f"position error {scores['position_rmse_m']:.6f} m RMS over {scores['matched']:,}"
            " matched poses"
            if scores["matched"]
            else "no poses match in time"
        )
    return words


def plot(
    trajectories: list[Path],
    /,
    *,
    reference: Path | None = None,
    out: Path | None = None,
    align: bool = False,
    max_gap: Annotated[float, Parameter(validator=validators.Number(gte=0))] = 0.01,
    up: Literal["z", "down", "camera"] | None = None,
    seed: int | None = None,
    as_json: options.AsJson = False,
) -> None:
    """Draw trajectories, and measure them against a reference.

    Parameters
    ----------
    trajectories
        TUM, KITTI, EuRoC, airsim_rec.txt or CSV files; episodes' folders; or a run's folder.
    reference
        The true path, in the same axes. For a run, by default its route.
    out
        A .png, .pdf, .svg or .jpg file. By default a new trajectories.png, unless --json is given.
    align
        First move each trajectory rigidly onto the reference.
    max_gap
        The most seconds between two poses that match.
    up
        The axes: z is up; z is down, as in NED; or y is down, as for a camera. By default the
        format's.
    seed
        The world to draw from a run. By default its first.
    """
    from scenarios.harness.figures import house_style
    from scenarios.harness.folders import unused_name
    from scenarios.harness.report import DPI
    from scenarios.harness.trajectory_errors import travelled, upright
    from scenarios.harness.trajectory_figure import Track, trajectory_figure

    if out and out.suffix.lower() not in SUFFIXES:
        raise ValueError(f"--out must end in one of {', '.join(SUFFIXES)}, and {out} does not")
    axis, paths = {"z": "z", "down": "-z", "camera": "-y", None: None}[up], list[Path]()
    for path in trajectories:
        episodes, route = _in_run(path, seed) if (path / "episodes").is_dir() else ([path], None)
        paths = paths + episodes
        reference = reference or (route if route and route.exists() else None)
    if len(paths) > MOST_TRACKS or (align and not reference):
        raise ValueError(
            f"a plot has at most {MOST_TRACKS} trajectories, and --align needs --reference"
        )
    read = [each for path in paths for each in _read(path, axis).items()]
    truth, *others = _read(reference, axis).values() if reference else [None]
    if others:
        raise ValueError(f"{reference} records {len(others) + 1} vehicles, and a reference has one")
    if truth and any(
        found.up == "-z" for _, found in read
    ):  # the same axes, and one file says which
        truth = replace(truth, up="-z")
    tracks = []
    for name, found in read:
        track, scores = (
            _against(name, found, truth, max_gap, align)
            if truth
            else (Track(name, upright(found.positions, found.up)), {})
        )
        size = len(found.positions)
        scores = {
            "trajectory": name,
            "poses": size,
            "poses_read": size,
            "length_m": float(travelled(found.positions)[-1]),
        } | scores
        print(json.dumps(scores) if as_json else f"{name}: {_in_words(scores)}")
        tracks.append(track)
    if out or not as_json:
        out = out or unused_name("trajectories.png")
        out.parent.mkdir(parents=True, exist_ok=True)
        with house_style():
            shown = truth and Track("reference", upright(truth.positions, truth.up))
            trajectory_figure(tracks, shown, (truth or read[0][1]).up).savefig(out, dpi=DPI)
        if not as_json:
            print(f"Figure: {out}")
