"""`skyloop replay` and `report`, which work from a run's records."""

from pathlib import Path
from typing import Any

from scenarios.cli.run import announce

SAME_WITHIN_M = 0.05


def open_run(folder: Path) -> Any:
    from scenarios.harness.folders import read_json
    from scenarios.harness.records import Config, Run
    from scenarios.harness.runner import CONFIG

    if not (folder / CONFIG).exists():
        raise ValueError(f"{folder} is not a run's folder: it has no {CONFIG}")
    return Run(folder, read_json(folder / CONFIG, Config))


def report(run: Path, /) -> int:
    """Write a run's report again, from its records.

    Parameters
    ----------
    run
        The run's folder. For a folder of runs that are named after their scenarios, the index.
    """
    from scenarios.harness.index import PAGE, runs_in, write_index
    from scenarios.harness.jobs import missing_jobs
    from scenarios.harness.runner import write_up
    from scenarios.harness.scenario import find_scenario

    if runs_in(run):
        return announce(write_index(run), run, PAGE)
    stored = open_run(run)
    if missing := sum(1 for _ in missing_jobs(stored)):
        raise ValueError(f"{run} lacks {missing} records; the command that began it will finish it")
    return announce(write_up(find_scenario(stored.config.scenario), stored), run)


def replay(
    episode: Path,
    name: str | None = None,
    /,
    *,
    out: Path | None = None,
    model: str | None = None,
    backend: str = "embedded",
    scene: Path | None = None,
) -> None:
    """Fly an episode again, and film it with the model's output drawn on it.

    Parameters
    ----------
    episode
        Its folder, as in RUN/episodes/best-3; or the run's folder.
    name
        The episode, if a run's folder was given.
    out
        A new .mp4 file. By default replay.mp4 in the episode's folder.
    model
        Where the model's or agent's file is now, if it has moved.
    backend
        For a run on AirSim.
    scene
        For a run with a scene file.
    """
    import tempfile
    from dataclasses import replace

    import msgspec
    import numpy as np

    from scenarios.harness.jobs import fly
    from scenarios.harness.provenance import scene_digest
    from scenarios.harness.records import Episode
    from scenarios.harness.scenario import find_scenario
    from scenarios.harness.systems import resolve_system
    from scenarios.harness.terminal import say, working

    stored = Episode(episode / "episodes" / name if name else episode)
    if not (stored.folder / "outcome.json").exists():
        raise ValueError(f"{stored.folder} is not an episode: name a folder in a run's episodes/")
    if out and (out.exists() or out.suffix.lower() != ".mp4"):
        raise ValueError(f"--out must name a new .mp4 file, and {out} does not")
    run, outcome = open_run(stored.folder.resolve().parents[1]), stored.outcome
    if (run.config.backend == "airsim") != (backend != "embedded") or run.config.scene != (
        scene and scene_digest(scene)
    ):
        raise ValueError("give the --backend and the --scene that the run had")
    scenario = find_scenario(run.config.scenario)
    system = next(each for each in run.config.systems if each.key == outcome.system)
    if system.is_users:
        if (
            now := resolve_system(scenario, system.kind, model or system.source)
        ).sha256 != system.sha256:
            raise ValueError(
                f"{now.source} has changed since the run, so it would not fly the same way"
            )
        system = msgspec.structs.replace(system, source=now.source)
    run = replace(
        run,
        config=run.config.with_latency(outcome.latency_s or 0.0),
        address=backend,
        scene_file=scene,
    )
    out = out or stored.folder / "replay.mp4"
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, working("Flying it again"):
        again = fly(scenario, run, system, outcome.seed, Path(scratch), out)
        before, after = stored.positions(), Episode(Path(scratch)).positions()
    if again.error and len(after) == 1:
        raise ValueError(
            f"there is nothing to film, as it failed on its first image: {again.error}"
        )
    if before.shape != after.shape or np.abs(before - after).max() > SAME_WITHIN_M:
        say(
            "This flight differs from the recorded one: the processor, Skyloop or the model has"
            " changed."
        )
    print(f"Video: {out}")
