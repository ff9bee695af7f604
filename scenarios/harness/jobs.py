"""A run's units of work. Each writes one folder, whole or not at all."""

import statistics
import timeit
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

import agents
from envs.settings import MOST_LATENCY_S
from perception.images import unstretched
from scenarios.harness.episode import main_view, run_episode
from scenarios.harness.folders import whole_or_nothing, write_json
from scenarios.harness.records import Outcome, Run, System, episode_folder
from scenarios.harness.scenario import Scenario
from scenarios.harness.video import filming

TIMINGS = 9


class Job(NamedTuple):
    system: System | None  # None surveys the world
    seed: int


def job_folder(run: Run, job: Job) -> Path:
    return episode_folder(run.folder, job.system, job.seed) if job.system else run.world(job.seed)


def missing_jobs(run: Run) -> Iterator[Job]:
    flown = [None, *run.systems("main", "ablation")]
    every = (Job(system, seed) for seed in run.config.seeds for system in flown)
    return (job for job in every if not job_folder(run, job).exists())


def measure_latency(scenario: Scenario, run: Run, system: System, seed: int) -> float:
    """The median time that a model, or a whole agent, takes over the episode's first view."""
    with scenario.make_env(run, system.source not in scenario.sightless) as env:
        given, _ = env.reset(seed=seed)
    if system.kind == "model":
        timed = scenario.load_model(system.source, scenario.settings_of(run.config))
        given = main_view(given)
    else:
        timed = scenario.load_agent(system, run.config)
    try:
        agents.reset(timed)
        times = timeit.repeat(lambda: timed(given), number=1, repeat=TIMINGS)
    except Exception:  # the episode will meet the same error, and record it
        return 0.0
    return min(round(statistics.median(times), 4), MOST_LATENCY_S)


def fly(
    scenario: Scenario, run: Run, system: System, seed: int, folder: Path, video: Path | None
) -> Outcome:
    agent, settings = scenario.load_agent(system, run.config), scenario.settings_of(run.config)
    is_sighted = system.source not in scenario.sightless
    with scenario.make_env(run, is_sighted) as env, filming(video, settings.control_hz) as film:

        def watch(observation: Any) -> None:
            if video:
                unseen: Any = None if is_sighted else env.render()
                film(
                    scenario.draw(agent, observation, settings)
                    if is_sighted
                    else unstretched(unseen, settings.camera.stretch)
                )

        ending = run_episode(env, agent, seed, scenario.columns, folder, watch)
    return Outcome(system.key, seed, *ending)


def run_job(scenario: Scenario, run: Run, job: Job) -> None:
    system, seed = job
    with whole_or_nothing(job_folder(run, job)) as folder:
        if system is None:
            scenario.survey(run, seed, folder)
            return
        latency_s = (
            measure_latency(scenario, run, system, seed) if run.config.measures_latency else None
        )
        charged = replace(run, config=run.config.with_latency(latency_s or 0.0))
        outcome = fly(
            scenario,
            charged,
            system,
            seed,
            folder,
            folder / "video.mp4" if run.config.video else None,
        )
        write_json(folder / "outcome.json", msgspec.structs.replace(outcome, latency_s=latency_s))
