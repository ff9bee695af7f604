"""Figures that any scenario may use. None touches pyplot or its global state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scenarios.harness.statistics import Metric

WIDTH_IN = 10.0
ROUTE_COLOUR = "#d62728"
SYSTEM_COLOURS = ("#7b2fbe", "#0072b2", "#009e73", "#8a8a8a", "#e69f00", "#56b4e9", "#cc79a7")
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's name may hold dollar signs
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE):
        yield


def system_colour(index: int) -> str:
    return SYSTEM_COLOURS[index % len(SYSTEM_COLOURS)]


def panels(count: int, columns: int, height_in: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A grid of `count` axes, each `height_in` tall."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((WIDTH_IN, rows * height_in + 0.3), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def legend_above(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    handles, labels = zip(*entries, strict=True)
    figure.legend(
        handles, labels, loc="outside upper center", ncols=len(labels) if len(labels) < 8 else 6
    )


def image_grid(images: Sequence[tuple[str, np.ndarray]], columns: int) -> Figure:
    height, width = images[0][1].shape[:2]
    each_in = WIDTH_IN / max(min(columns, len(images)), 3) * height / width
    figure, axes = panels(len(images), columns, each_in + 0.2 * (images[0][0].count("\n") + 1))
    figure.set_figheight(figure.get_figheight() - 0.25)  # it has no legend
    for axis, (title, image) in zip(axes, images, strict=True):
        axis.imshow(image, interpolation="none")
        axis.set(title=title)
        axis.set_axis_off()
    return figure


def curve(axis: Axes, xs: Sequence[float], metrics: Sequence[Metric | None], colour: str) -> Any:
    """With its interval as a band. Rates are drawn as percentages."""
    rows = [
        (x, m.value, m.value if m.low is None else m.low, m.value if m.high is None else m.high)
        for x, m in zip(xs, metrics, strict=True)
        if m
    ]
    factor = 100 if any(m and m.unit == "fraction" for m in metrics) else 1
    x, value, low, high = np.reshape(sorted(rows), (-1, 4)).T * [[1], [factor], [factor], [factor]]
    axis.fill_between(x, low, high, color=colour, alpha=0.12, lw=0)
    return axis.plot(x, value, "o-", color=colour, ms=3.5, lw=1.3)[0]


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, a row for each true class. A prediction of -1 counts in no column."""
    counts = np.zeros((classes, classes + 1), int)
    np.add.at(counts, (truth, predicted), 1)
    return counts[:, :-1]


def confusion_matrices(matrices: Mapping[str, np.ndarray], classes: Sequence[str]) -> Figure:
    figure, axes = panels(len(matrices), 5 if len(matrices) == 5 else 4, 2.2)
    for axis, (title, counts) in zip(axes, matrices.items(), strict=True):
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axis.imshow(shares, cmap="Purples", vmin=0, vmax=1, interpolation="none")
        for (row, column), share in np.ndenumerate(shares):
            ink = "white" if share > 0.5 else "black"
            axis.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink)
        axis.set_xticks(range(len(classes)), classes)
        axis.set_yticks(range(len(classes)), classes, rotation=90, va="center")
        axis.set(title=title, xlabel="predicted", ylabel="true")
        axis.spines[:].set_visible(False)
    return figure
