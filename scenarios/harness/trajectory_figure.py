"""Trajectories from above, in three dimensions, and as height and deviation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from scenarios.harness.figures import ROUTE_COLOUR, WIDTH_IN, legend_above, system_colour
from scenarios.harness.trajectory_errors import travelled

MOST_BINS = 3000  # of a line; each keeps its extremes, so that no spike is lost
MAP_AXES = {"z": ("x", "y"), "-z": ("east", "north"), "-y": ("x", "z")}


class Track(NamedTuple):
    name: str
    points: np.ndarray  # as `upright` gives them
    deviations: np.ndarray | None = None


def _thinned(columns: np.ndarray) -> np.ndarray:
    if (size := len(columns) // MOST_BINS) < 8:
        return columns
    starts = np.arange(len(columns) // size) * size
    bins = columns[: len(starts) * size].reshape(len(starts), size, -1)
    extremes = starts[:, None] + np.hstack([bins.argmin(axis=1), bins.argmax(axis=1)])
    return columns[np.union1d(extremes, np.arange(starts[-1], len(columns)))]


def trajectory_figure(tracks: Sequence[Track], reference: Track | None, up: str) -> Figure:
    figure = Figure((WIDTH_IN, 7), layout="constrained")
    grid = figure.add_gridspec(2, 2, height_ratios=(2, 1))
    top, space = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[0, 1], projection="3d")
    heights = figure.add_subplot(grid[1, 0] if reference else grid[1, :])
    aside = (
        figure.add_subplot(
            grid[1, 1], ylabel="right of the reference (m)", xlabel="distance travelled (m)"
        )
        if reference
        else None
    )
    entries = []
    for index, track in enumerate([*filter(None, [reference]), *tracks], -bool(reference)):
        deviations = np.zeros(len(track.points)) if track.deviations is None else track.deviations
        x, y, z, along, deviation = _thinned(
            np.column_stack([track.points, travelled(track.points), deviations])
        ).T
        style = (
            {"color": ROUTE_COLOUR, "lw": 2.5, "alpha": 0.5}
            if index < 0
            else {"color": system_colour(index), "lw": 1}
        )
        entries.append((top.plot(x, y, marker="o", ms=4, markevery=[0], **style)[0], track.name))  # type: ignore[arg-type]
        space.plot(x, y, z, **style)
        heights.plot(along, z, **style)  # type: ignore[arg-type]
        if aside and index >= 0:
            aside.plot(along, deviation, **style)  # type: ignore[arg-type]
    across, ahead = (f"{name} (m)" for name in MAP_AXES[up])
    top.set(xlabel=across, ylabel=ahead, aspect="equal", adjustable="datalim")
    space.set(xlabel=across, ylabel=ahead, zlabel="height (m)")
    space.set_box_aspect(None, zoom=0.88)
    space.locator_params(nbins=4)
    heights.set(xlabel="distance travelled (m)", ylabel="height (m)")
    legend_above(figure, entries)
    return figure
