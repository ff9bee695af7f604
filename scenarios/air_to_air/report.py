"""The air-to-air report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from perception.images import read_image
from scenarios.air_to_air import tables
from scenarios.air_to_air.scores import HEADLINE, IN_VIEW, NEAR_MISS_M, SETTLING_S, FormationScores
from scenarios.air_to_air.views import ROLLS_DEG, SITUATIONS, SIZES_PX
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
from scenarios.harness.report import Item, Report, Section
from scenarios.harness.tables import shown

FLYING = {
    "success_rate": "Success",
    "in_view_rate": "Leader in view",
    "distance_error_m": "Distance error",
    "identity_switches": "Identity switches",
    "near_misses": "Near misses",
    "collisions": "Collisions",
}
FLYING_NOTE = (
    f"A flight succeeds if it has no collision, keeps the leader in the frame {IN_VIEW:.0%} of the"
    " time, and ends within twice the set distance. The distance error is the mean after the first"
    f" {SETTLING_S:g} s. A near miss is within {NEAR_MISS_M:g} m. Counts are for each flight."
)
WORLDS_DRAWN = 4


def _training(log: list[dict[str, float]]) -> Figure:
    figure, axes = panels(2, 2, 2.6)
    for axis, names in zip(
        axes,
        (("box_loss", "objectness_loss", "class_loss"), ("recall", "precision", "map50")),
        strict=True,
    ):
        for index, name in enumerate(names):
            axis.plot(
                *np.transpose([(row["step"], row[name]) for row in log]),
                "o-",
                ms=3,
                color=system_colour(index),
                label=name.replace("_", " "),
            )
        axis.set(xlabel="step", ylim=(0, None))
        axis.legend()
    return figure


def _curves(scores: FormationScores) -> Figure:
    groups = {
        each.name: [each]
        for each in scores.run.systems("main")
        if each.kind == "model" and (each.source != "best" or not scores.built_in("gdcn"))
    }
    groups |= {
        f"{title}, briefly trained": systems
        for design, title in tables.NETWORKS.items()
        if (systems := tables.trained(scores, design))
    }
    figure, axes = panels(2, 2, 2.8, sharey=True)
    charts: dict[str, tuple[str, Sequence[int]]] = {
        "roll": ("roll (°)", ROLLS_DEG),
        "size": ("greatest dimension (px)", SIZES_PX),
    }
    for axis, (name, (label, values)) in zip(axes, charts.items(), strict=True):
        lines = [
            (
                curve(
                    axis,
                    values,
                    [tables.over_seeds(scores, f"{name}={each}", systems) for each in values],
                    system_colour(index),
                ),
                title,
            )
            for index, (title, systems) in enumerate(groups.items())
        ]
        axis.set(xlabel=label, xscale="log" if name == "size" else "linear", ylim=(0, 102))
        axis.set_xticks(values, list(map(str, values)))
        axis.minorticks_off()
    axes[0].set(ylabel="mAP50 (%)")
    legend_above(figure, lines)
    return figure


def _flights(scores: FormationScores, worlds: list[int]) -> Figure:
    run, (figure, axes) = scores.run, panels(2 * len(worlds), 2, 2.4)
    for world, top, strip in zip(worlds, axes[::2], axes[1::2], strict=True):
        episodes = [run.episode(system, scores.seeds[world]) for system in run.systems("main")]
        lead = max((each.steps() for each in episodes), key=lambda steps: len(steps["time_s"]))
        entries: list[tuple[Any, str]] = [
            (
                top.plot(
                    lead["lead_east_m"], lead["lead_north_m"], color=ROUTE_COLOUR, lw=3, alpha=0.5
                )[0],
                "tanker",
            )
        ]
        for index, (system, episode) in enumerate(zip(run.systems("main"), episodes, strict=True)):
            steps = episode.steps()
            style = dict[str, Any](color=system_colour(index), lw=1, zorder=9 - index / 10)
            top.plot(*episode.positions()[:, 1::-1].T, "--", **style)
            entries.append(
                (strip.plot(steps["time_s"], steps["distance_error_m"], **style)[0], system.name)
            )
        top.set(
            title=f"world {scores.seeds[world]}",
            xlabel="east (m)",
            ylabel="north (m)",
            aspect="equal",
            adjustable="datalim",
        )
        strip.set(xlabel="time (s)", ylabel="too far behind (m)", ylim=(-5, 8))
    legend_above(figure, entries)
    return figure


def _detection(scores: FormationScores) -> list[Section]:
    folder = scores.run.world(scores.seeds[0])
    views = [
        (name, read_image(path))
        for name in SITUATIONS
        for path in sorted(folder.glob(f"view-{name}-*.jpg"))
    ]
    if not (
        views
        and scores.boxes.precision(
            "all", next(each.key for each in scores.run.config.systems if each.kind == "model")
        )
    ):
        return []
    items: list[Item] = [
        Plot(
            "detections",
            "Detections in each of the four situations.",
            image_grid(views, len(views) // len(SITUATIONS)),
        ),
        tables.table1(scores),
    ]
    if tables.trained(scores, "gdcn"):
        items.append(tables.gabor_table(scores))
    if scores.run.config.settings["curves"]:
        items.append(Plot("curves", "Bands are 95% intervals over worlds.", _curves(scores)))
    logs = ((key, each.get("log", {}).get("detector", [{}])) for key, each in scores.about.items())
    if logged := next(((key, log) for key, log in logs if "box_loss" in log[0]), None):
        items.append(
            Plot(
                "training",
                f"The training of {logged[0]}, from its own log. Scores are on held-out images.",
                _training(logged[1]),
            )
        )
    return [Section("Detection", items)]


def build_report(run: Run) -> Report:
    scores, settings = FormationScores(run), run.config.settings
    name = scores.tested.name
    metrics = scores.metrics(scores.tested)
    flights = scores.flights[scores.tested.key]
    scores.boxes.write_coco(
        "all", {each.key: each.key for each in run.systems("main") if each.kind == "model"}
    )
    error = shown(metrics["distance_error_m"])[0]
    verdict = f"There is no tanker to follow, and {name} stayed {error} from where it began."
    if scores.has_tanker:
        verdict = (
            f"{name} kept its leader in view {shown(metrics['in_view_rate'])[0]} of the time,"
            f" {error} from the set distance, with {sum(each.collisions for each in flights)}"
            " collisions."
        )
    if "map50" in metrics:
        verdict += f" Offline, it scored {shown(metrics['map50'])[0]} mAP50."
    worst_first = sorted(
        range(len(flights)),
        key=lambda world: (flights[world].in_view_rate, -flights[world].distance_error_m),
    )
    tracks = Plot(
        "flights",
        "The worst flights, from above and as distance from the tanker.",
        _flights(scores, sorted(worst_first[:WORLDS_DRAWN])),
    )
    return assemble(
        scores,
        "Air to air",
        f"{settings['duration_s']:g} s at {settings['distance_m']:g} m behind the tanker",
        verdict,
        HEADLINE,
        worst_first,
        [scores.table("closed_loop", "All flights", FLYING, FLYING_NOTE)],
        [*_detection(scores), Section("Flights", [tracks])],
    )
