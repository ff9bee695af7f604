"""Run a scenario: fly what its folder still lacks, then score and report from the records."""

import time
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from agents.loading import stop_processes
from scenarios.harness.figures import house_style
from scenarios.harness.folders import claim, holds, write_json
from scenarios.harness.jobs import missing_jobs, run_job
from scenarios.harness.probe import probe
from scenarios.harness.provenance import provenance
from scenarios.harness.records import FORMAT, Run
from scenarios.harness.report import Report, write_report
from scenarios.harness.scenario import Scenario
from scenarios.harness.terminal import say, working
from scenarios.harness.workers import run_jobs

RUNS = Path("results", "runs")
CONFIG, PROBE, RESULT = "config.json", "probe.json", "run.json"


def default_folder(name: str, identity: Any, result: str = RESULT) -> Path:
    """The folder of this work if it was interrupted, or else a new one."""
    for number in count(1):
        folder = RUNS / (name if number == 1 else f"{name}-{number}")
        is_unfinished = (folder / CONFIG).exists() and not (folder / result).exists()
        if not folder.exists() or (is_unfinished and holds(folder / CONFIG, identity)):
            return folder
    raise AssertionError


def write_up(scenario: Scenario, run: Run) -> Report:
    with working("Writing the report"), house_style():
        report = scenario.report(run)
        write_report(report, run.folder)
    return report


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
    jobs = list(missing_jobs(run))
    every = len(config.seeds) * (1 + len(run.systems("main", "ablation")))
    if len(jobs) < every:
        say(f"{folder} holds {every - len(jobs)} of {every} records; keeping them.")
    if jobs and not (folder / PROBE).exists():
        write_json(folder / PROBE, hints := probe(scenario, config))
        for hint in hints:
            say(f"hint: {hint}")
    stop_processes()
    flying_from = time.perf_counter()
    run_jobs(partial(run_job, scenario, run), jobs, workers, "Flying and scoring", len(jobs))
    flying_s = time.perf_counter() - flying_from

    report = write_up(scenario, run)
    timing = {
        "wall_s": round(time.perf_counter() - started, 2),
        "flying_s": round(flying_s, 2),
        "simulated_s": round(report.simulated_s, 2),
        "resumed": len(jobs) < every,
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
        "repeatable": config.backend == "embedded" and not config.measures_latency,
    }
    if jobs or not (folder / RESULT).exists():
        write_json(folder / RESULT, result)
    return report
