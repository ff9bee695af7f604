"""The forest's report."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from envs.trail_flight import FAILURES
from envs.worlds.forest import Conditions
from perception.images import read_image
from perception.trail.estimates import TURNS
from perception.trail.features import FEATURES
from scenarios.forest_trail import tables
from scenarios.forest_trail.scores import Scores, chosen
from scenarios.harness.figures import Plot, confusion, confusion_matrices, image_grid
from scenarios.harness.records import Run
from scenarios.harness.report import Report, Section, Snapshot
from scenarios.harness.route_figures import route_figures
from scenarios.harness.tables import shown

MAX_WORLDS_DRAWN, MAX_FAILURES_SHOWN = 20, 12
ONE_STAND = (
    "A scene is one world, so there is no split by dense and sparse forest, and the intervals "
    "are over stretches of one route, which may overlap."
)


def _in_brief(seed: int, conditions: Conditions | None) -> str:
    if conditions is None:
        return f"seed {seed}"
    sky = "overcast" if conditions.cloud >= 0.9 else "sun"
    sky = "deep shade" if conditions.shade > 0.4 else sky
    sky = "fog" if conditions.visibility_m < 60 else sky
    sky = "rain" if conditions.rain and conditions.season != "snow" else sky
    return f"{seed}: {conditions.stand}, {conditions.season}, {sky}"


def _verdict(scores: Scores) -> str:
    system = scores.run.config.systems[0]
    metrics = scores.metrics(system)
    flights = scores.flights[system.key]
    unaided = sum(f.succeeded for f in flights)
    crashed = sum(f.collisions > 0 for f in flights)
    verdict = f"{system.name} crashed in {crashed} of {len(flights)} flights"
    if "success_rate" in metrics:
        verdict = f"{system.name} flew {unaided} of {len(flights)} trails unaided"
    if any(flight.errored for flight in flights):
        verdict += ", and raised errors"
    elif "deviation_rms_m" in metrics:
        verdict += f", {shown(metrics['deviation_rms_m'])[0]} (RMS) from the centre line"
    if "accuracy" in metrics:
        verdict += f". Offline, it was right on {shown(metrics['accuracy'])[0]} of views"
    if (site := scores.sites[0]).lacks:
        key = {"route": "route", "width": "route_width_m"}[site.lacks]
        verdict += (
            f". The scene gives no {key}, so these are left out: {', '.join(site.unmeasurable)}"
        )
    return verdict + "."


def _failures(run: Run) -> Iterator[Snapshot]:
    for system in run.systems("main", "ablation"):
        for episode in run.episodes(system):
            pictures = {
                int(path.stem.split("-")[1]): path for path in episode.folder.glob("failure-*.jpg")
            }
            steps = episode.steps() if pictures else {}
            for step, path in sorted(pictures.items()):
                what = {"collision": "crashed", "off_trail": "left the trail"}[steps["event"][step]]
                where = f"world {episode.outcome.seed}, {steps['along_m'][step]:.0f} m along"
                yield Snapshot(f"{system.name} {what} in {where}.", path)


def _failure_section(run: Run) -> Section:
    shown_here = list(islice(_failures(run), MAX_FAILURES_SHOWN + 1))
    text = "What the agent saw two seconds before each failure, one second before, and last."
    if len(shown_here) > MAX_FAILURES_SHOWN:
        text += f" These are the first {MAX_FAILURES_SHOWN}; episodes/ holds them all."
    if not shown_here:
        text = "No agent with a camera crashed or left the trail."
    return Section("Failures", [text, *shown_here[:MAX_FAILURES_SHOWN]])


def _corrections(scores: Scores, key: str) -> Iterator[tuple[str, np.ndarray]]:
    for world, seed in enumerate(scores.seeds):
        for path in scores.run.world(seed).glob(f"corrected-{key}-*.jpg"):
            view = int(path.stem.rpartition("-")[2])
            rgb, edges, fused = (
                TURNS[scores.answers[name][world, view].argmax()]
                for name in (f"{key}/rgb", f"{key}/equalised_edges", key)
            )
            yield f"RGB: {rgb}; map: {edges}\nfused: {fused}", read_image(path)


def _paper_section(scores: Scores, paper: tables.PaperTables) -> Section:
    view = read_image(scores.run.world(scores.seeds[0]) / "view.jpg")
    maps = [(label, FEATURES[name](view)) for name, label in tables.FEATURE_NAMES.items()]
    plots = [Plot("feature_maps", "One view, and its four feature maps.", image_grid(maps, 5))]
    if corrected := list(islice(_corrections(scores, paper.systems["2cdnn"].key), 4)):
        caption = "Views where one column is wrong and their product is right."
        plots.append(Plot("corrections", caption, image_grid(corrected, 4)))
    return Section("The paper's tables", [paper.table1(), paper.table2(), paper.table3(), *plots])


def _confusions(scores: Scores, paper: tables.PaperTables) -> list[Plot]:
    named = {
        "dnn": "DNN",
        "rgb": "RGB column",
        "equalised_edges": "Feature map column",
        "2cdnn": "2CDNN",
    }
    answers = {label: paper.answers[name] for name, label in named.items() if name in paper.answers}
    for system in scores.run.systems("main"):
        if system.kind == "model" and scores.surveyed and system not in paper.systems.values():
            answers[system.name] = scores.answers[system.key]
    matrices = {name: confusion(scores.truth, chosen(each), 3) for name, each in answers.items()}
    caption = "Confusion matrices for the turn that each view calls for. Rows sum to 100%."
    return [Plot("confusion", caption, confusion_matrices(matrices, TURNS))] if matrices else []


def _flight_section(scores: Scores) -> Section:
    run = scores.run
    flights = scores.flights[scores.run.config.systems[0].key]
    worst_first = sorted(
        range(len(flights)), key=lambda w: (flights[w].completion, -flights[w].deviation_rms_m)
    )
    titles = {
        scores.seeds[world]: _in_brief(scores.seeds[world], scores.sites[world].conditions)
        for world in sorted(worst_first[:MAX_WORLDS_DRAWN])
    }
    which = f" in the {len(titles)} worst worlds" if len(titles) < len(flights) else ""
    starts = [(title, read_image(run.world(seed) / "view.jpg")) for seed, title in titles.items()]
    top_views, deviations = route_figures(run, titles, FAILURES, has_route=bool(scores.surveyed))
    plots = [
        Plot("worlds", f"The start of each trail{which}.", image_grid(starts, 4)),
        Plot("top_views", f"Each flight from above{which}. A cross marks a failure.", top_views),
    ]
    if scores.surveyed:
        plots.append(Plot("deviation", f"Deviation along each trail{which}.", deviations))
    return Section("Flights", plots)


def _subtitle(scores: Scores) -> str:
    config, settings = scores.run.config, scores.run.config.settings
    where = f"{settings['suite']} suite"
    if not scores.sites[0].conditions:
        where = "in one scene" + " on AirSim" * (config.backend == "airsim")
    return (
        f"{config.environment}, {where}: {len(config.seeds)} flights of "
        f"{scores.sites[0].length_m:.0f} m at up to {settings['speed']:g} m/s, control at "
        f"{settings['control_hz']:g} Hz, {settings['latency']:g} s of latency."
    )


def build_report(run: Run) -> Report:
    scores = Scores(run)
    paper = tables.PaperTables(scores)
    summary = tables.closed_loop(scores, tables.DETAIL)
    stands = tables.by_stand(scores) if scores.sites[0].conditions else ONE_STAND
    return Report(
        title="Forest trail",
        subtitle=_subtitle(scores),
        verdict=_verdict(scores),
        metrics={system.name: scores.metrics(system) for system in run.config.systems},
        headline=tables.SUMMARY,
        summary=tables.closed_loop(scores, tables.SUMMARY),
        sections=[
            Section("Scores", [summary, stands, *_confusions(scores, paper)]),
            _flight_section(scores),
            _failure_section(run),
            *([_paper_section(scores, paper)] if paper.systems else []),
        ],
        errors=scores.errors(),
        simulated_s=sum(flight.time_s for each in scores.flights.values() for flight in each),
    )
