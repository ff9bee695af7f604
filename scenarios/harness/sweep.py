"""Run a scenario again at each value of some parameters."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from agents.loading import stop_processes
from scenarios.harness.figures import house_style
from scenarios.harness.folders import claim, write_json
from scenarios.harness.jobs import Job, missing_jobs, run_job
from scenarios.harness.records import FORMAT, Run
from scenarios.harness.report import Report, write_report
from scenarios.harness.runner import CONFIG
from scenarios.harness.scenario import Scenario
from scenarios.harness.sweep_report import Point, sweep_report
from scenarios.harness.terminal import say, working
from scenarios.harness.workers import run_jobs


def _work(scenario: Scenario, task: tuple[Run, Job]) -> None:
    run_job(scenario, *task)


class Sweep:
    """Each point is a run's folder of its own, which `skyloop report` can write up."""

    def __init__(
        self,
        scenario: Scenario,
        points: Sequence[Point],
        folder: Path,
        metric: str,
        threshold: float | None,
    ) -> None:
        self.scenario, self.points, self.folder = scenario, points, folder
        self.metric, self.threshold = metric, threshold
        self.runs = [
            Run(folder / "points" / str(index), point.config) for index, point in enumerate(points)
        ]

    def _tasks(self) -> Iterator[tuple[Run, Job]]:
        return ((run, job) for run in self.runs for job in missing_jobs(run))

    def execute(self, workers: int | None, cluster: Any = None) -> Report:
        with claim(self.folder, CONFIG, {"points": self.points}):
            for run in self.runs:
                run.folder.mkdir(parents=True, exist_ok=True)
                write_json(run.folder / CONFIG, run.config)
            count = sum(1 for _ in self._tasks())
            say(
                f"{len(self.points)} points of {len(self.points[0].config.seeds)} worlds: {count}"
                " records to make."
            )
            stop_processes()
            if count and cluster:
                cluster.run(self._tasks(), count)
            elif count:
                with working("Starting the simulator"):
                    self.scenario.warm_up(self.runs[0])
                run_jobs(partial(_work, self.scenario), self._tasks(), workers, "Sweeping", count)
            with working("Writing the report"), house_style():
                return self._report()

    def _report(self) -> Report:
        results, errors = [], []
        for point, run in zip(self.points, self.runs, strict=True):
            scores, place = (
                self.scenario.scores(run),
                run.folder.relative_to(self.folder).as_posix(),
            )
            results.append(
                (point, {each.name: scores.metrics(each) for each in run.config.systems})
            )
            errors += [f"At {point.name}, in {place}: {error}" for error in scores.errors()]
        report, findings = sweep_report(self.scenario, results, self.metric, self.threshold, errors)
        write_report(report, self.folder)
        stored = {
            "format": FORMAT,
            "metric": self.metric,
            "findings": [each._asdict() for each in findings],
            "points": [
                {"key": point.key, "value": point.value, "systems": each} for point, each in results
            ],
            "errors": errors,
        }
        write_json(self.folder / "sweep.json", stored)
        return report
