"""The field road's report."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.patches import Patch

from perception.images import read_image, unstretched
from perception.segmentation.classes import COLOURS
from scenarios.field_road import tables
from scenarios.field_road.scores import HEADLINE, RoadScores
from scenarios.harness.assembly import assemble
from scenarios.harness.figures import Plot, image_grid, legend_above
from scenarios.harness.records import Run
from scenarios.harness.report import Report, Section
from scenarios.harness.route_report import route_extent, route_verdict, track_section
from scenarios.harness.routes import LOOP_COLUMNS, LOOP_NOTE
from scenarios.harness.tables import shown

DRIVING = LOOP_COLUMNS | {
    "deviation_max_m": "Largest deviation",
    "time_off_road": "Time with a wheel off",
    "collisions": "Collisions a drive",
    "walkers_hit": "People and animals hit",
    "needless_stops": "Needless stops",
    "speed_mps": "Speed",
}


def _in_brief(conditions: dict[str, Any]) -> str:
    light = "overcast" if conditions["cloud"] >= 0.9 else "sun"
    trouble = next(
        (name for name in ("dusk", "rain", "mud", "overgrowth") if conditions[name] > 0.5), light
    )
    return f"{conditions['road']}, {trouble}"


def _grid(run: Run, files: dict[str, str]) -> Any:
    """A row for each world that kept pictures, and a column for each file."""

    def picture(path: Path) -> np.ndarray:
        return unstretched(read_image(path), run.config.settings["camera"]["stretch"])

    folders = [run.world(seed) for seed in run.config.seeds]
    whole = [
        folder for folder in folders if all((folder / name).exists() for name in files.values())
    ]
    images = [
        (title * (folder == whole[0]), picture(folder / name))
        for folder in whole
        for title, name in files.items()
    ]
    return image_grid(images, len(files)) if images else None


def _mask_section(scores: RoadScores) -> list[Section]:
    if not (systems := tables.segmenters(scores)):
        return []
    files = {"Image": "image.jpg", "Truth": "truth.png"} | {
        tables.label(scores, each).replace("Front-end + ", "+ "): f"mask-{each.key}.png"
        for each in systems
    }
    items: list[Any] = [
        tables.table4(scores),
        tables.class_iou(scores),
        tables.table5(scores),
        tables.table6(scores),
    ]
    if grid := _grid(scores.run, files):
        legend_above(
            grid, [(Patch(color="#" + bytes(rgb).hex()), name) for name, rgb in COLOURS.items()]
        )
        grid.set_figheight(grid.get_figheight() + 0.5)
        items.insert(
            0, Plot("masks", "The view with the most classes in each of the first worlds.", grid)
        )
    return [Section("Segmentation", items)]


def _line_section(scores: RoadScores) -> list[Section]:
    if not scores.lines:
        return []
    files = {
        each.name: f"line-{each.key}.jpg"
        for each in scores.run.systems("main")
        if each.kind == "model"
    }
    items: list[Any] = [tables.table7(scores), tables.slopes(scores)]
    if grid := _grid(scores.run, files | {"Colour threshold": "line-threshold.jpg"}):
        items.append(
            Plot(
                "lines",
                "Each method's line, at the sharpest bend in each of the first worlds.",
                grid,
            )
        )
    return [Section("The navigation line", items)]


def build_report(run: Run) -> Report:
    scores = RoadScores(run)
    metrics = scores.metrics(scores.tested)
    hit = int(scores.conduct[scores.tested.key][:, 1].sum())
    more = f"It hit {hit} people or animals" if hit else "It hit nobody"
    if "miou" in metrics:
        more += f", and its masks scored {shown(metrics['miou'])[0]} MIoU"
    elif scores.tested.kind == "model":
        more += ". The scene gives no classes on a route, so masks are not scored"
    return assemble(
        scores,
        "Field road",
        route_extent(scores),
        route_verdict(scores, "drove", "roads", more),
        HEADLINE,
        scores.worst_first(),
        [scores.table("closed_loop", "All drives", DRIVING, LOOP_NOTE)],
        [
            *_mask_section(scores),
            *_line_section(scores),
            track_section(scores, "Drives", _in_brief),
        ],
    )
