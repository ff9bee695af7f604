"""The parts of a report that every route scenario has."""

from collections.abc import Callable
from typing import Any

from perception.images import read_image
from scenarios.harness.figures import Plot, image_grid
from scenarios.harness.report import Section
from scenarios.harness.route_figures import route_figures
from scenarios.harness.routes import RouteScores
from scenarios.harness.tables import shown

MAX_WORLDS_DRAWN = 20


def route_verdict(scores: RouteScores, did: str, routes: str, offline: str) -> str:
    """As in: "best flew 7 of 8 trails unaided". `offline` is a sentence to add."""
    name = scores.tested.name
    metrics = scores.metrics(scores.tested)
    trips = scores.trips[scores.tested.key]
    verdict = f"{name} crashed in {sum(t.collisions > 0 for t in trips)} of {len(trips)} episodes"
    if "success_rate" in metrics:
        verdict = f"{name} {did} {sum(t.succeeded for t in trips)} of {len(trips)} {routes} unaided"
    if any(trip.errored for trip in trips):
        verdict += ", and raised errors"
    elif "deviation_rms_m" in metrics:
        verdict += f", {shown(metrics['deviation_rms_m'])[0]} (RMS) from the centre line"
    verdict += f". {offline}" * bool(offline)
    if scores.lacks:
        key = {"route": "route", "width": "route_width_m"}[scores.lacks]
        verdict += (
            f". The scene gives no {key}, so these are left out: {', '.join(scores.unmeasurable)}"
        )
    return verdict + "."


def route_extent(scores: RouteScores) -> str:
    speed = scores.run.config.settings["speed"]
    return f"{scores.sites[0].length_m:.0f} m at up to {speed:g} m/s"


def track_section(
    scores: RouteScores, title: str, in_brief: Callable[[dict[str, Any]], str]
) -> Section:
    run, titles = scores.run, {}
    for world in sorted(scores.worst_first()[:MAX_WORLDS_DRAWN]):
        seed, conditions = scores.seeds[world], scores.sites[world].conditions
        titles[seed] = f"{seed}: {in_brief(conditions)}" if conditions else f"seed {seed}"
    which = f" in the {len(titles)} worst worlds" if len(titles) < len(scores.seeds) else ""
    starts = [(name, read_image(run.world(seed) / "view.jpg")) for seed, name in titles.items()]
    has_route = scores.lacks != "route"
    top_views, deviations = route_figures(run, titles, scores.failures, has_route)
    plots = [
        Plot("worlds", f"The start of each route{which}.", image_grid(starts, 4)),
        Plot("top_views", f"Each episode from above{which}. A cross marks a failure.", top_views),
    ]
    if has_route:
        plots.append(Plot("deviation", f"Deviation along each route{which}.", deviations))
    return Section(title, plots)
