"""The patrol's report."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from envs.rotations import from_angles
from perception.detection.drawing import colour_of
from perception.images import read_image
from perception.patrol.designs import CLASSES
from scenarios.harness.assembly import assemble
from scenarios.harness.figures import (
    ROUTE_COLOUR,
    Plot,
    curve,
    image_grid,
    legend_above,
    panels,
    system_colour,
)
from scenarios.harness.records import Run
from scenarios.harness.report import Item, Report, Section, Snapshot
from scenarios.harness.statistics import in_points
from scenarios.harness.tables import shown
from scenarios.multi_drone_patrol import formations, tables
from scenarios.multi_drone_patrol.scores import FOUND_WITHIN_M, HEADLINE, PatrolScores

SEARCH = {
    "targets_found": "Targets found",
    "false_reports": "False reports a sweep",
    "repeated_reports": "Repeated reports",
    "time_to_find_s": "Time to find",
    "sweep_s": "Time for the sweep",
    "success_rate": "Finished unharmed",
}
SEARCH_NOTE = (
    f"A report finds a target if it names its class and is within {FOUND_WITHIN_M:g} m of it."
    " Hidden targets count, and only the oracle sees through trees. The time to find runs from"
    " when a target first comes within a frame."
)
METHODS = {"/single": "No fusion", "/switch": "The paper's fusion", "/best": "Ours"}
TEAMS = {
    "one": "One drone",
    "two": "Two",
    "usual": "Three",
    "five": "Five, over the same width",
    "close": "Three, half as far apart",
    "far": "Three, further apart",
    "apart": "Three, twice as far apart",
    "wide": "Three, with 45° between views",
}
WORLDS_DRAWN = 4


def _curves(scores: PatrolScores) -> Figure:
    overlaps = {sheet: scores.share(f"registration/{sheet}", 3, 0) for sheet in formations.OVERLAPS}
    losses = {"team": scores.run.config.settings["link_loss"]} | {
        f"loss={each}": each for each in formations.LINK_LOSSES
    }
    charts: dict[str, Any] = {
        "drones": formations.DRONES,
        "overlap of neighbours (%)": {
            sheet: 100 * each.value for sheet, each in overlaps.items() if each
        },
        "angle between views (°)": formations.ANGLES,
        "messages lost (%)": {sheet: 100 * loss for sheet, loss in losses.items()},
    }
    figure, axes = panels(len(charts), 4, 2.6, sharey=True)
    for axis, (label, points) in zip(axes, charts.items(), strict=True):
        lines = [
            (
                curve(
                    axis,
                    list(points.values()),
                    [scores.boxes.precision(sheet, name) for sheet in points],
                    system_colour((index + 3) % 4),
                ),
                title,
            )
            for index, (name, title) in enumerate(METHODS.items())
        ]
        axis.set(xlabel=label)
    axes[0].set(ylabel="mAP50 (%)", xticks=list(formations.DRONES.values()))
    legend_above(figure, lines)
    return figure


def _tracks(scores: PatrolScores, worlds: list[int]) -> Figure:
    """Turned so that each sweep runs to the right."""
    run, sites = scores.run, scores.in_worlds("site.json")
    systems = [
        each for each in run.systems("main") if each.kind == "model" or each.is_users
    ] or run.systems("main")
    figure, axes = panels(
        len(worlds) * len(systems), min(len(systems), 2) if len(systems) > 1 else 2, 2.7
    )
    for axis, (world, system) in zip(axes, ((w, s) for w in worlds for s in systems), strict=True):
        turn = from_angles(0, 0, sites[world]["heading"])[:2, :2]
        origin = np.array(sites[world]["origin"][:2])
        team, search = run.episodes(system)[world].log("team"), scores.searches[system.key][world]
        for drone in np.unique(team[:, 1]):
            (line,) = axis.plot(
                *((team[team[:, 1] == drone, 2:4] - origin) @ turn).T,
                "--",
                color=system_colour(0),
                lw=1,
            )
        marks = {
            "found": (search.found, ".", system_colour(2)),
            "missed": (search.missed, "o", ROUTE_COLOUR),
            "false report": (search.false_reports, "x", "black"),
        }
        entries = [
            (
                axis.plot(
                    *((places - origin) @ turn).T,
                    mark,
                    color=colour,
                    ms=3.5,
                    fillstyle="none" if mark == "o" else "full",
                )[0],
                name,
            )
            for name, (places, mark, colour) in marks.items()
        ]
        axis.set(
            title=f"{system.name}, world {scores.seeds[world]}",
            aspect="equal",
            adjustable="datalim",
        )
        axis.invert_yaxis()
    figure.supxlabel("along the strip (m)", fontsize=9)
    figure.supylabel("to its right (m)", fontsize=9)
    legend_above(figure, [(line, "a drone's track"), *entries])
    return figure


def _fusion_sections(scores: PatrolScores) -> list[Section]:
    folder = scores.run.world(scores.seeds[0])
    if not (scores.boxes.precision("team", "/single") and (folder / "matches.jpg").exists()):
        return []
    pair = image_grid(
        [
            (title, read_image(folder / f"{name}.jpg"))
            for name, title in (("before", "Each drone's boxes"), ("after", "Fused"))
        ],
        1,
    )
    pair.set_figheight(pair.get_figheight() * 2.6)
    legend_above(
        pair,
        [
            (Patch(facecolor="#" + bytes(colour_of(label)).hex(), edgecolor="grey"), name)
            for label, name in enumerate(CLASSES)
        ],
    )
    fusing: list[Item] = [
        Plot(
            "mosaic",
            "The first world's busiest instant, before and after the paper's fusion.",
            pair,
        ),
        tables.table7(scores),
    ]
    if scores.boxes.has("wide", "/single"):
        fusing += [
            Plot("curves", "Bands are 95% intervals over worlds.", _curves(scores)),
            tables.formation_table(scores, TEAMS),
        ]
    matches = Snapshot(
        "Some of the matches that lay the side views on the middle one.", folder / "matches.jpg"
    )
    return [
        Section("Fusion", [*fusing, tables.conflict_table(2), tables.conflict_table(3)]),
        Section("Detection", [tables.table4(scores)]),
        Section(
            "Registration and association", [matches, tables.table5(scores), tables.table6(scores)]
        ),
    ]


def _verdict(scores: PatrolScores) -> str:
    name, metrics = scores.tested.name, scores.metrics(scores.tested)
    if "targets_found" not in metrics:
        return "The scene names no targets in its classes, so nothing is scored but the flight."
    verdict = (
        f"{name} found {shown(metrics['targets_found'])[0]} of the targets, with"
        f" {metrics['false_reports'].value:.1f} false reports a sweep."
    )
    if "fusion_gain" in metrics and scores.tested.kind == "model":
        verdict += (
            f" Fusion took its mAP50 from {shown(metrics['map50_single'])[0]} to"
            f" {shown(metrics['map50_fused'])[0]}, by {in_points(metrics['fusion_gain'])}."
        )
    return verdict


def build_report(run: Run) -> Report:
    scores, settings = PatrolScores(run), run.config.settings
    key = scores.tested.key
    others = {
        f"{each.key}_fused": f"{each.key}/fused"
        for each in run.systems("main")[1:]
        if each.kind == "model"
    }
    scores.boxes.write_coco("team", {"single": f"{key}/single", "fused": f"{key}/fused"} | others)
    found = [len(each.found) / max(each.due, 1) for each in scores.searches[key]]
    worst_first = np.argsort(found, kind="stable").tolist()
    length_m = scores.in_worlds("site.json")[0]["length_m"]
    tracks = Plot(
        "tracks",
        "Tracks in the worlds where the team found least. A target is drawn where it was last near"
        " a view.",
        _tracks(scores, sorted(worst_first[:WORLDS_DRAWN])),
    )
    return assemble(
        scores,
        "Multi-drone patrol",
        f"{length_m:.0f} m with {settings['drones']} drones at {settings['height_m']:g} m",
        _verdict(scores),
        HEADLINE,
        worst_first,
        [scores.table("closed_loop", "All sweeps", SEARCH, SEARCH_NOTE)],
        [*_fusion_sections(scores), Section("Sweeps", [tracks])],
    )
