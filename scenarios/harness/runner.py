"""Run a scenario: fly what its folder still lacks, then score and report from the records."""

import time
from functools import partial
from itertools import count
from pathlib import Path

from scenarios.harness.figures import house_style
from scenarios.harness.folders import claim, holds, write_json
from scenarios.harness.jobs import Job, job_folder, run_job
from scenarios.harness.provenance import provenance
from scenarios.harness.records import FORMAT, Config, Run
from scenarios.harness.report import Report, write_report
from scenarios.harness.scenario import Scenario
from scenarios.harness.terminal import say, working
from scenarios.harness.workers import run_jobs

RUNS = Path("results", "runs")
CONFIG, RESULT = "config.json", "run.json"


def default_folder(config: Config) -> Path:
    """The folder of this run if it was interrupted, or else a new one."""
    for number in count(1):
        folder = RUNS / (config.scenario if number == 1 else f"{config.scenario}-{number}")
        is_unfinished = (folder / CONFIG).exists() and not (folder / RESULT).exists()
        if not folder.exists() or (is_unfinished and holds(folder / CONFIG, config)):
            return folder
    raise AssertionError


def execute(scenario: Scenario, run: Run, workers: int | None) -> Report:
    started = time.perf_counter()
    if not (
        run.folder / RESULT
    ).exists():  # first, so that a simulator that is absent leaves no folder
        compiling = " (the first run compiles it, in about 20 s)" * (
            run.config.backend == "embedded"
        )
        with working(f"Starting the simulator{compiling}"):
            scenario.warm_up(run)
    with claim(run.folder, CONFIG, run.config):
        return _complete(scenario, run, workers, started)


def _complete(scenario: Scenario, run: Run, workers: int | None, started: float) -> Report:
    folder, config = run.folder, run.config
    flown = [None, *run.systems("main", "ablation")]
    every = [Job(system, seed) for seed in config.seeds for system in flown]
    jobs = [job for job in every if not job_folder(run, job).exists()]
    if len(jobs) < len(every):
        say(f"{folder} holds {len(every) - len(jobs)} of {len(every)} records; keeping them.")
    flying_from = time.perf_counter()
    run_jobs(partial(run_job, scenario, run), jobs, workers, "Flying and scoring")
    flying_s = time.perf_counter() - flying_from

    with working("Writing the report"), house_style():
        report = scenario.report(run)
        write_report(report, folder)
    timing = {
        "wall_s": round(time.perf_counter() - started, 2),
        "flying_s": round(flying_s, 2),
        "simulated_s": round(report.simulated_s, 2),
        "resumed": len(jobs) < len(every),
    }
    result = {
        "format": FORMAT,
        "scenario": config.scenario,
        "config": config,
        "provenance": provenance(),
        "timing": timing,
        "metrics": next(iter(report.metrics.values())),
        "systems": report.metrics,
        "per_world": report.per_world,
        "errors": report.errors,
    }
    if jobs or not (folder / RESULT).exists():
        write_json(folder / RESULT, result)
    return report
