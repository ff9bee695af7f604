"""`skyloop run`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from scenarios import SCENARIOS
from scenarios.cli import options

MODEL_ERRORS = 1  # the exit code when a report was written, but a model or agent raised


def announce(report: Any, folder: Path, page: str = "report") -> int:
    from rich.console import Console

    from scenarios.harness.tables import to_terminal
    from scenarios.harness.terminal import say

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(to_terminal(report.summary))
    console.print(f"{report.verdict}\nReport: {folder / page}.html", soft_wrap=True)
    for error in report.errors:
        say(f"error: {error}")
    return MODEL_ERRORS if report.errors else 0


def run(
    name: Annotated[
        str, Parameter(help=f"{', '.join(SCENARIOS)}; all, for each and an index; or FILE.py.")
    ],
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
    from scenarios.harness.folders import claim
    from scenarios.harness.index import PAGE, write_index
    from scenarios.harness.planning import check_loading, choose_seeds, plan_run
    from scenarios.harness.records import Config, Run
    from scenarios.harness.runner import CONFIG, default_folder, execute
    from scenarios.harness.scenario import find_scenario
    from scenarios.harness.systems import resolve_systems
    from scenarios.harness.terminal import say
    from scenarios.harness.training import ablation_systems

    is_remote, asked = backend != "embedded", list[Any](systems or [])
    if is_remote and (workers or 1) > 1:
        raise ValueError("one AirSim serves one worker, so --workers must be 1")
    if suite and (is_remote or scene):
        raise ValueError("--suite draws worlds, and a scene is one fixed world")
    if name == "all" and (is_remote or scene):
        raise ValueError("a scene serves one scenario, so name that one in place of all")

    def plan(name: str, with_ablations: bool) -> Config:
        scenario = find_scenario(name)
        base = scenario.quick_settings if quick else {}
        settings = options.gather_settings(scenario.settings, base, config, suite, assignments)
        worlds = choose_seeds(scenario, seeds, quick, is_remote or bool(scene))
        tested = resolve_systems(scenario, asked)
        if with_ablations:
            sources = {system.source for system in tested}
            tested += [
                each for each in ablation_systems(scenario, workers) if each.source not in sources
            ]
        return plan_run(scenario, settings, worlds, tested, is_remote, scene, video)

    def fly(name: str, planned: Config, folder: Path) -> Any:
        return execute(
            find_scenario(name), Run(folder, planned, backend, scene), 1 if is_remote else workers
        )

    names = SCENARIOS if name == "all" else [name]
    plans = {each: plan(each, with_ablations=False) for each in names}
    for each, planned in plans.items():  # every mistake shows before anything trains or flies
        check_loading(find_scenario(each), planned)
    if ablations:
        plans = {each: plan(each, with_ablations=True) for each in names}
    if name != "all":
        folder = out or default_folder(find_scenario(name).name, plans[name])
        return announce(fly(name, plans[name], folder), folder)
    folder = out or default_folder(name, plans, f"{PAGE}.html")
    with claim(folder, CONFIG, plans):
        for each, planned in plans.items():
            say(f"{each}: {fly(each, planned, folder / each).verdict}")
        return announce(write_index(folder), folder, PAGE)
