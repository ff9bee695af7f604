"""`skyloop sweep`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from scenarios.cli import options
from scenarios.cli.run import announce

MOST_POINTS = 1000


def _values(text: str) -> tuple[str, list[str]]:
    """From KEY=A,B,C or KEY=FIRST:LAST:COUNT."""
    import re

    key, _, listed = (part.strip() for part in text.partition("="))
    values = [each.strip() for each in re.split(r",(?![^\[]*\])", listed)]
    if span := re.fullmatch(r"(-?\d*\.?\d+):(-?\d*\.?\d+):(\d{1,4})", listed):
        first, last, count = float(span[1]), float(span[2]), int(span[3])
        values = [
            f"{first + (last - first) * index / max(count - 1, 1):.10g}" for index in range(count)
        ]
    if not (key and values and all(values)):
        raise ValueError(f"--vary {text!r} is not like speed=1,2,4 or speed=1:4:7")
    return key, list(dict.fromkeys(values))


def sweep(
    name: options.Name,
    /,
    *,
    vary: list[str],
    out: Path | None = None,
    seeds: options.Seeds = None,
    suite: options.Suite = None,
    quick: bool = False,
    workers: options.Workers = None,
    systems: options.Systems = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    metric: str | None = None,
    threshold: float | None = None,
    address: Annotated[str | None, Parameter(name="--ray")] = None,
    send: list[Path] | None = None,
) -> int:
    """Vary parameters one at a time, and find where a model starts to fail.

    Parameters
    ----------
    vary
        KEY=A,B,C or KEY=FIRST:LAST:COUNT. May be repeated.
    out
        The sweep's folder. By default a new one in results/runs.
    quick
        Two short worlds at each point.
    systems
        As for `run`. By default the paper's method.
    metric
        What failing is judged by. By default the scenario's measure of success.
    threshold
        The value past which it fails. By default 10 points under its best, and at least 50%.
    address
        A Ray cluster's, to run there.
    send
        Another file in the model's folder that the cluster needs, besides code and weights.
    """
    from functools import reduce
    from operator import getitem

    from scenarios.harness.cluster import Cluster, pack
    from scenarios.harness.config import parse_assignment
    from scenarios.harness.planning import check_loading, choose_seeds, plan_run
    from scenarios.harness.runner import default_folder
    from scenarios.harness.scenario import find_scenario
    from scenarios.harness.sweep import Sweep
    from scenarios.harness.sweep_report import Point
    from scenarios.harness.systems import resolve_systems

    scenario, varied = find_scenario(name), list(map(_values, vary))
    if sum(len(values) for _, values in varied) > MOST_POINTS or len(dict(varied)) < len(varied):
        raise ValueError(
            f"a sweep has at most {MOST_POINTS:,} points, and names each parameter once"
        )
    asked: Any = systems or [("agent", "paper")]
    tested = resolve_systems(scenario, asked)
    worlds = choose_seeds(scenario, seeds, quick)
    points = []
    for key, texts in varied:
        own = []
        for text in texts:
            changes = [*(assignments or ()), f"{key}={text}"]
            settings = options.gather_settings(
                scenario.settings, scenario.quick_settings if quick else {}, config, suite, changes
            )
            value = reduce(getitem, key.split("."), parse_assignment(changes[-1]))
            own.append(Point(key, value, plan_run(scenario, settings, worlds, tested)))
        are_numbers = all(isinstance(each.value, int | float) for each in own)
        points += sorted(own, key=lambda each: each.value) if are_numbers else own
    check_loading(scenario, points[0].config)
    cluster = address and Cluster(address, pack(points[0].config, send or ()))
    folder = out or default_folder(f"{scenario.name}-sweep", {"points": points}, "sweep.json")
    return announce(
        Sweep(scenario, points, folder, metric or scenario.success, threshold).execute(
            workers, cluster
        ),
        folder,
    )
