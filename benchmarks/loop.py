"""Each scenario's whole loop: worlds, cameras, the model, the agent, physics and records."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Result, once
from scenarios import SCENARIOS
from scenarios.harness.jobs import missing_jobs, run_job
from scenarios.harness.planning import plan_run
from scenarios.harness.records import Run
from scenarios.harness.scenario import find_scenario
from scenarios.harness.systems import resolve_systems
from scenarios.harness.workers import run_jobs

WORLDS = {"forest_trail": 8}  # others have 2


def simulated_per_second(name: str, agent: str, worlds: int, workers: int | None = None) -> float:
    """The episodes of `skyloop run`, with the workers' start, and without the offline scoring."""
    scenario = find_scenario(name)
    systems = resolve_systems(scenario, [("agent", agent)])
    plan = plan_run(scenario, scenario.settings(), list(range(worlds)), systems, False, None)
    with TemporaryDirectory() as folder:
        run = Run(Path(folder), plan)
        scenario.warm_up(run)
        jobs = [job for job in missing_jobs(run) if job.system]
        taken = once(
            partial(run_jobs, partial(run_job, scenario, run), jobs, workers, name, worlds)
        )
        return sum(each.outcome.time_s for each in run.episodes(plan.systems[0])) / taken


def measure() -> Iterator[Result]:
    for name in SCENARIOS:
        for agent in ("paper", "best"):
            rate = simulated_per_second(name, agent, WORLDS.get(name, 2))
            target = 25 if name == "forest_trail" else 5
            yield Result(f"Loop, {name}, {agent}", "simulated s/s", rate, "real time", 1, target)
