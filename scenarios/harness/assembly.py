"""Put a report together: verdict, worst episodes, scores, and a scenario's own parts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from scenarios.harness.records import Episode, System
from scenarios.harness.report import Item, Report, Section, Snapshot
from scenarios.harness.scores import PerWorld, Scores
from scenarios.harness.statistics import bootstrap
from scenarios.harness.tables import Cell, Table, in_words

WORST_SHOWN, MAX_FAILURES_SHOWN = 3, 9
HAPPENED = {
    "collision": "crashed",
    "off_trail": "left the trail",
    "off_road": "left the road",
    "off_route": "left the route",
}
PUBLISHED = "The paper's figures were measured on its authors' real images, and are not comparable."


def _failures(system: System, episode: Episode) -> Iterator[Snapshot]:
    pictures = {int(path.stem.split("-")[1]): path for path in episode.folder.glob("failure-*.jpg")}
    steps = episode.steps() if pictures else {}
    for step, path in sorted(pictures.items()):
        event, time_s = steps["event"][step], steps["time_s"][step]
        where = f"in world {episode.outcome.seed}, after {time_s:.1f} s"
        yield Snapshot(f"{system.name} {HAPPENED.get(event, event)} {where}.", path)


def _worst_episodes(scores: Scores, worst_first: Sequence[int]) -> Section:
    run, tested = scores.run, scores.tested
    episodes, worst = run.episodes(tested), []
    for episode in (episodes[world] for world in worst_first[:WORST_SHOWN]):
        if first := next(_failures(tested, episode), None):
            worst.append(first)
        elif (path := episode.folder / "worst.jpg").exists():
            caption = (
                f"{tested.name} at its worst in world {episode.outcome.seed}, with no failure."
            )
            worst.append(Snapshot(caption, path))
    others = (
        snapshot
        for system in run.systems("main", "ablation")
        for episode in run.episodes(system)
        for snapshot in _failures(system, episode)
        if snapshot not in worst
    )
    shown = [*worst, *islice(others, MAX_FAILURES_SHOWN)]
    text = (
        "What the agent saw two seconds before, one second before, and last. episodes/ has them"
        " all."
    )
    return Section("Worst episodes", [text, *shown] if shown else ["No agent here has a camera."])


def _differences(
    scores: Scores, per_world: Mapping[str, PerWorld], columns: Mapping[str, str]
) -> Table:
    tested, metrics = scores.tested, scores.metrics(scores.tested)
    names = [name for name in columns if name in metrics]
    rows: list[list[Cell]] = []
    for system in scores.run.systems("main")[1:]:
        rows.append([system.name])
        for name in names:
            theirs = np.array(per_world[system.name].get(name, np.nan), float)
            gaps = theirs - np.array(per_world[tested.name][name], float)
            gaps, like = gaps[np.isfinite(gaps)], metrics[name]
            rows[-1].append(bootstrap(gaps, like.unit, like.better) if len(gaps) else None)
    title = f"Paired differences from {tested.name}"
    note = "Means of the difference in each world. An interval that leaves out 0 shows a real gap."
    return Table("differences", title, ["System", *(columns[name] for name in names)], rows, note)


def assemble(
    scores: Scores,
    title: str,
    extent: str,
    verdict: str,
    headline: Mapping[str, str],
    worst_first: Sequence[int],
    score_tables: Sequence[Item],
    sections: Sequence[Section],
) -> Report:
    """`extent` says how long an episode is. `headline` labels the metrics to show first."""
    run, config = scores.run, scores.run.config
    per_world = {system.name: scores.per_world(system) for system in run.systems("main")}
    items = list(score_tables)
    if len(per_world) > 1:
        items.insert(1, _differences(scores, per_world, headline))
    where = f"{config.settings['suite']} suite"
    if not run.is_seeded:
        where = "in one scene" + " on AirSim" * (config.backend == "airsim")
    latency = "each model's measured latency, so that the run is not repeatable"
    if not config.measures_latency:
        latency = f"{config.settings['latency']:g} s of latency"
    subtitle = (
        f"{config.environment}, {where}: {len(config.seeds)}"
        f" episodes{' of ' * bool(extent)}{extent}, control at {config.settings['control_hz']:g}"
        f" Hz, {latency}."
    )
    flown = (
        episode for system in run.systems("main", "ablation") for episode in run.episodes(system)
    )
    return Report(
        title=title,
        subtitle=subtitle,
        verdict=verdict,
        metrics={system.name: scores.metrics(system) for system in config.systems},
        per_world=per_world,
        headline=headline,
        summary=scores.table("summary", title, headline),
        sections=[_worst_episodes(scores, worst_first), Section("Scores", items), *sections],
        errors=scores.errors(),
        hints=scores.hints(),
        simulated_s=sum(episode.outcome.time_s for episode in flown),
    )


def plain_report(scores: Scores, title: str, headline: Mapping[str, str], success: str) -> Report:
    """For a scenario with no tables of its own."""
    tested, metric = scores.tested, scores.metrics(scores.tested)[success]
    values = np.array(scores.per_world(tested)[success], float) * (
        1 if metric.better == "higher" else -1
    )
    verdict = f"{tested.name}: {headline.get(success, success)} {in_words(metric)}."
    table = scores.table("closed_loop", "All episodes", headline)
    return assemble(scores, title, "", verdict, headline, values.argsort().tolist(), [table], [])
