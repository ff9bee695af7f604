"""Where each system went, against the route: from above, and as deviation along it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from scenarios.harness.figures import ROUTE_COLOUR, legend_above, panels, system_colour
from scenarios.harness.records import Run, read_csv


def _broken(values: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """With a gap after each failure, where the vehicle was put back."""
    return np.insert(values, np.flatnonzero(failed) + 1, np.nan, axis=0)


def route_figures(
    run: Run, titles: Mapping[int, str], failures: Sequence[str], has_route: bool
) -> tuple[Figure, Figure]:
    """A panel in each for every world in `titles`."""
    above, maps = panels(len(titles), 2, 2.0 if len(titles) > 2 else 3.0)
    along, strips = panels(len(titles), 2, 1.4, sharex=True, sharey=True)
    systems = list(enumerate(run.systems("main")))
    episodes = {
        index: dict(zip(run.config.seeds, run.episodes(system), strict=True))
        for index, system in systems
    }
    for (seed, title), top, strip in zip(titles.items(), maps, strips, strict=True):
        route = read_csv(run.world(seed) / "route.csv")
        (centre,) = top.plot(route["north_m"], route["east_m"], color=ROUTE_COLOUR, lw=3, alpha=0.6)
        centre.set_visible(has_route)
        half = np.nan_to_num(route["width_m"], posinf=0.0) / 2
        band = strip.fill_between(
            route["along_m"], -half, half, color=ROUTE_COLOUR, alpha=0.1, lw=0
        )
        tracks: list[tuple[Line2D, str]] = []
        lines: list[tuple[Line2D, str]] = []
        for index, system in systems:
            episode = episodes[index][seed]
            colour = system_colour(index)
            steps = episode.steps()
            track = episode.positions()[:, :2]
            failed = np.isin(steps["event"], failures)
            trace = np.column_stack([steps["along_m"], steps["offset_m"]])
            for axis, points, entries in ((top, track, tracks), (strip, trace, lines)):
                dashes = "--" if axis is top else "-"
                (line,) = axis.plot(
                    *_broken(points, failed).T, dashes, color=colour, lw=1.0, zorder=9 - index / 10
                )
                axis.plot(*points[failed].T, "x", color=colour, ms=4, zorder=9 - index / 10)
                entries.append((line, system.name))
        top.set(title=title, aspect="equal", adjustable="datalim")
        top.invert_yaxis()  # with north to the right, east is down
        strip.set(title=title)
    above.supxlabel("north (m)", fontsize=9)
    above.supylabel("east (m)", fontsize=9)
    along.supxlabel("along the route (m)", fontsize=9)
    along.supylabel("right of the centre line (m)", fontsize=9)
    legend_above(above, [(centre, "centre line")] * has_route + tracks)
    legend_above(along, [(band, "route's width")] * bool(half.any()) + lines)
    return above, along
