"""The localization report."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from perception.images import read_image
from perception.localization.designs import CASCADE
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
from scenarios.harness.records import Run, read_csv
from scenarios.harness.report import Item, Report, Section
from scenarios.harness.route_report import route_extent, route_verdict, track_section
from scenarios.harness.routes import LOOP_COLUMNS, LOOP_NOTE
from scenarios.harness.tables import shown
from scenarios.visual_localization import tables
from scenarios.visual_localization.scores import HEADLINE, LocalizationScores
from scenarios.visual_localization.trial_views import ANGLES, MORE_ANGLES, MORE_HEIGHTS

FLYING = LOOP_COLUMNS | {
    "deviation_max_m": "Largest deviation",
    "interventions": "Interventions",
    "flight_error_m": "Mean position error",
}


def _in_brief(conditions: dict[str, Any]) -> str:
    sky = (
        "fog"
        if conditions["visibility_m"] < 100
        else "overcast"
        if conditions["cloud"] >= 0.9
        else "sun"
    )
    return next((name for name in ("dusk", "rain") if conditions[name] > 0.4), sky)


def _curves(scores: LocalizationScores) -> Figure:
    angles = sorted({*ANGLES, *MORE_ANGLES})
    heights = sorted({*MORE_HEIGHTS, scores.run.config.settings["height_m"]})
    charts: list[tuple[str, str, list[Any], dict[str, Any]]] = [
        ("median error (m)", "angle_deg", angles, {}),
        ("median error at 45° (m)", "height_m", heights, {"angle_deg": 45}),
        ("median error at 90° (m)", "height_m", heights, {"angle_deg": 90}),
        ("frames with a fix (%)", "angle_deg", angles, {"column": "has_fix"}),
    ]
    figure, axes = panels(len(charts), 4, 2.6)
    for axis, (title, varied, values, fixed) in zip(axes, charts, strict=True):
        lines = [
            (
                curve(
                    axis,
                    values,
                    [scores.of_trials(method, **fixed, **{varied: each}) for each in values],
                    system_colour(index),
                ),
                name,
            )
            for index, (method, name) in enumerate(tables.methods(scores).items())
        ]
        axis.set(
            title=title,
            xlabel={"angle_deg": "below the horizon (°)", "height_m": "height (m)"}[varied],
            xticks=values,
            ylim=(0, None),
        )
    legend_above(figure, lines)
    return figure


def _height_claim(scores: LocalizationScores) -> str:
    paper = scores.built_in("full")
    low, high = (
        paper and scores.of_trials(paper.key, angle_deg=45, height_m=each)
        for each in (MORE_HEIGHTS[0], MORE_HEIGHTS[-1])
    )
    if not (low and high):
        return ""
    are_apart = (high.high or np.inf) < (low.low or 0) or (high.low or 0) > (low.high or np.inf)
    verdict = (
        "is not borne out" if not are_apart else "holds" if high.value < low.value else "fails"
    )
    return (
        f" The paper's claim that flying higher lessens the error {verdict} here: at 45° it is"
        f" {shown(low)[0]} from {MORE_HEIGHTS[0]} m, and {shown(high)[0]} from"
        f" {MORE_HEIGHTS[-1]} m."
    )


def _stages(rows: list[list[float]]) -> Figure:
    figure, (axis,) = panels(1, 1, 3.2)
    figure.set_figwidth(5)
    given, *heads = np.transpose(rows)
    lines = [
        (axis.plot(given, each, color=system_colour(index))[0], f"trained at {CASCADE[index]}")
        for index, each in enumerate(heads)
    ]
    axis.plot(given, given, ":", color="grey")
    axis.set(xlabel="proposal's IoU", ylabel="output's IoU")
    legend_above(figure, lines)
    return figure


def _estimates(scores: LocalizationScores, world: int) -> Figure:
    run, seed = scores.run, scores.seeds[world]
    systems = [each for each in run.systems("main") if each.source != "oracle"] or run.systems(
        "main"
    )
    route = read_csv(run.world(seed) / "route.csv")
    marks = np.array(
        [row for row in scores.in_worlds("landmarks.json", list)[world] if row[3]]
    ).reshape(-1, 6)
    figure, axes = panels(len(systems), 1, 1.9, sharex=True, sharey=True)
    for axis, system in zip(axes, systems, strict=True):
        episode = run.episode(system, seed)
        entries = {
            "planned": axis.plot(
                route["north_m"], route["east_m"], color=ROUTE_COLOUR, lw=3, alpha=0.5
            ),
            "true": axis.plot(*episode.positions()[:, :2].T, "--", color=system_colour(0), lw=1),
            "estimated": axis.plot(
                *episode.log("reports")[:, 1:3].T, ".", color=system_colour(2), ms=2
            ),
            "landmark": axis.plot(*marks[:, :2].T, "^", color="black", ms=4),
        }
        axis.set(
            title=system.name,
            ylabel="east (m)",
            ylim=(route["east_m"].max() + 12, route["east_m"].min() - 12),
        )
    axes[-1].set(
        xlabel="north (m)", xlim=(route["north_m"].min() - 10, route["north_m"].max() + 25)
    )
    legend_above(figure, [(lines[0], name) for name, lines in entries.items()])
    return figure


def _offline_sections(scores: LocalizationScores) -> list[Section]:
    if not (len(scores.trials["method"]) and tables.methods(scores)):
        return []
    errors: list[Item] = [tables.table3(scores), tables.sources(scores)]
    if scores.run.config.settings["curves"]:
        errors.insert(
            1,
            Plot(
                "curves",
                "Bands are 95% intervals over worlds." + _height_claim(scores),
                _curves(scores),
            ),
        )
    views = [
        (f"{path.stem.split('-')[1]}°", read_image(path))
        for path in sorted(scores.run.world(scores.seeds[0]).glob("view-*.jpg"))
    ]
    boxes: list[Item] = [
        Plot("detections", "Some of the first world's views.", image_grid(views, 4)),
        tables.table1(scores),
        tables.table2(scores),
    ]
    if stages := next(
        (each["stage_ious"] for each in scores.about.values() if "stage_ious" in each), None
    ):
        boxes.append(
            Plot(
                "cascade",
                "What each of the cascade's heads makes of a proposal, on held-out images.",
                _stages(stages),
            )
        )
    return [Section("Position from one place", errors), Section("Detection", boxes)]


def build_report(run: Run) -> Report:
    scores = LocalizationScores(run)
    metrics, worst_first = scores.metrics(scores.tested), scores.worst_first()
    errors = [
        f"{shown(metrics[name])[0]} at {angle}°"
        for angle in ANGLES
        if (name := f"error_m_{angle}") in metrics
    ]
    offline = (
        f"Its median position error is {', '.join(errors)}"
        if errors
        else "The scene gives no landmarks" * (not len(scores.trials["method"]))
    )
    flights = track_section(scores, "Flights", _in_brief)
    estimates = Plot(
        "estimates",
        f"The planned, true and estimated tracks in world {scores.seeds[worst_first[0]]}. East is"
        " stretched.",
        _estimates(scores, worst_first[0]),
    )
    return assemble(
        scores,
        "Visual localization",
        route_extent(scores),
        route_verdict(scores, "flew", "routes", offline),
        HEADLINE,
        worst_first,
        [scores.table("closed_loop", "All flights", FLYING, LOOP_NOTE)],
        [*_offline_sections(scores), Section(flights.title, [estimates, *flights.items])],
    )
