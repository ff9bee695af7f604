"""A run's units of work. Each writes one folder, whole or not at all."""

from pathlib import Path
from typing import NamedTuple

from scenarios.harness.episode import run_episode
from scenarios.harness.folders import whole_or_nothing
from scenarios.harness.records import Run, System, episode_folder
from scenarios.harness.scenario import Scenario


class Job(NamedTuple):
    system: System | None  # None surveys the world
    seed: int


def job_folder(run: Run, job: Job) -> Path:
    return episode_folder(run.folder, job.system, job.seed) if job.system else run.world(job.seed)


def run_job(scenario: Scenario, run: Run, job: Job) -> None:
    config, (system, seed) = run.config, job
    with whole_or_nothing(job_folder(run, job)) as folder:
        if system is None:
            scenario.survey(run, seed, folder)
            return
        agent = scenario.load_agent(system, config)
        with scenario.make_env(run, system.source not in scenario.sightless) as env:
            run_episode(env, agent, system.key, seed, scenario.columns, folder, config.video)
