"""`skyloop run`."""

from pathlib import Path
from typing import Any

from scenarios.cli import options

MODEL_ERRORS = 1  # the exit code when a report was written, but a model or agent raised


def announce(report: Any, folder: Path) -> int:
    from rich.console import Console

    from scenarios.harness.tables import to_terminal
    from scenarios.harness.terminal import say

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(to_terminal(report.summary))
    console.print(f"{report.verdict}\nReport: {folder / 'report.html'}", soft_wrap=True)
    for error in report.errors:
        say(f"error: {error}")
    return MODEL_ERRORS if report.errors else 0


def run(
    name: options.Name,
    /,
    *,
    out: Path | None = None,
    seeds: options.Seeds = None,
    suite: options.Suite = None,
    quick: bool = False,
    workers: options.Workers = None,
    systems: options.Systems = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    ablations: bool = False,
    video: bool = False,
    backend: str = "embedded",
    scene: Path | None = None,
) -> int:
    """Fly a scenario and write its report.

    Parameters
    ----------
    out
        The run's folder. By default a new one in results/runs.
    quick
        Two short worlds, to check that things work.
    systems
        A model (a shipped one's name, FILE.onnx or FILE.py:OBJECT) or an agent (paper, best,
        oracle, blind or FILE.py:OBJECT). May be repeated. By default those four agents.
    ablations
        Train what the cache lacks, and fill every table. Needs the torch extra.
    video
        Film each episode.
    backend
        embedded, or airsim://HOST:PORT.
    scene
        A TOML file with the truth about an AirSim scene. Seeds then pick stretches of its route.
    """
    from scenarios.harness.planning import check_loading, choose_seeds, plan_run
    from scenarios.harness.records import Run
    from scenarios.harness.runner import default_folder, execute
    from scenarios.harness.scenario import find_scenario
    from scenarios.harness.systems import resolve_systems
    from scenarios.harness.training import ablation_systems

    scenario = find_scenario(name)
    base = scenario.quick_settings if quick else {}
    settings = options.gather_settings(scenario.settings, base, config, suite, assignments)
    is_remote = backend != "embedded"
    if is_remote and (workers or 1) > 1:
        raise ValueError("one AirSim serves one worker, so --workers must be 1")
    if suite and (is_remote or scene):
        raise ValueError("--suite draws worlds, and a scene is one fixed world")
    worlds = choose_seeds(scenario, seeds, quick, is_remote or bool(scene))
    asked: Any = systems or []
    tested = resolve_systems(scenario, asked)
    check_loading(scenario, plan_run(scenario, settings, worlds, tested, is_remote, scene))
    if ablations:
        sources = {system.source for system in tested}
        tested += [
            each for each in ablation_systems(scenario, workers) if each.source not in sources
        ]
    plan = plan_run(scenario, settings, worlds, tested, is_remote, scene, video)
    folder = out or default_folder(scenario.name, plan)
    return announce(
        execute(scenario, Run(folder, plan, backend, scene), 1 if is_remote else workers), folder
    )
