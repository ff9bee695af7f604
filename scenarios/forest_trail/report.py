"""The forest's report."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from perception.images import read_image
from perception.trail.estimates import TURNS
from perception.trail.features import FEATURES
from scenarios.forest_trail import tables
from scenarios.forest_trail.scores import HEADLINE, TrailScores, chosen, stand_of
from scenarios.harness.assembly import assemble
from scenarios.harness.figures import Plot, confusion, confusion_matrices, image_grid
from scenarios.harness.records import Run
from scenarios.harness.report import Report, Section
from scenarios.harness.route_report import route_extent, route_verdict, track_section
from scenarios.harness.routes import LOOP_NOTE
from scenarios.harness.tables import shown

ONE_STAND = (
    "A scene is one world, so there is no split by dense and sparse forest, and the intervals "
    "are over stretches of one route, which may overlap."
)


def _in_brief(conditions: dict[str, Any]) -> str:
    sky = "overcast" if conditions["cloud"] >= 0.9 else "sun"
    sky = "deep shade" if conditions["shade"] > 0.4 else sky
    sky = "fog" if conditions["visibility_m"] < 60 else sky
    sky = "rain" if conditions["rain"] and conditions["season"] != "snow" else sky
    return f"{stand_of(conditions)}, {conditions['season']}, {sky}"


def _corrections(scores: TrailScores, key: str) -> Iterator[tuple[str, np.ndarray]]:
    for world, seed in enumerate(scores.seeds):
        for path in scores.run.world(seed).glob(f"corrected-{key}-*.jpg"):
            view = int(path.stem.rpartition("-")[2])
            rgb, edges, fused = (
                TURNS[scores.answers[name][world, view].argmax()]
                for name in (f"{key}/rgb", f"{key}/equalised_edges", key)
            )
            yield f"RGB: {rgb}; map: {edges}\nfused: {fused}", read_image(path)


def _paper_section(scores: TrailScores, paper: tables.PaperTables) -> Section:
    view = read_image(scores.run.world(scores.seeds[0]) / "view.jpg")
    maps = [(label, FEATURES[name](view)) for name, label in tables.FEATURE_NAMES.items()]
    plots = [Plot("feature_maps", "One view, and its four feature maps.", image_grid(maps, 5))]
    if corrected := list(islice(_corrections(scores, paper.systems["2cdnn"].key), 4)):
        caption = "Views where one column is wrong and their product is right."
        plots.append(Plot("corrections", caption, image_grid(corrected, 4)))
    return Section("The paper's tables", [paper.table1(), paper.table2(), paper.table3(), *plots])


def _confusions(scores: TrailScores, paper: tables.PaperTables) -> list[Plot]:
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


def build_report(run: Run) -> Report:
    scores = TrailScores(run)
    paper = tables.PaperTables(scores)
    offline = "The scene gives no views to score accuracy on" * (scores.tested.kind == "model")
    if accuracy := scores.metrics(scores.tested).get("accuracy"):
        offline = f"Offline, it was right on {shown(accuracy)[0]} of views"
    return assemble(
        scores,
        "Forest trail",
        route_extent(scores),
        route_verdict(scores, "flew", "trails", offline),
        HEADLINE,
        scores.worst_first(),
        [
            scores.table("closed_loop", "All flights", tables.DETAIL, LOOP_NOTE),
            tables.by_stand(scores) if run.is_seeded else ONE_STAND,
            *_confusions(scores, paper),
        ],
        [
            track_section(scores, "Flights", _in_brief),
            *([_paper_section(scores, paper)] if paper.systems else []),
        ],
    )
