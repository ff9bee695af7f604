"""The paper's Tables 4 to 7, and what slopes do to the line."""

import numpy as np

from perception.segmentation.classes import CLASSES
from perception.segmentation.designs import ABLATION_STEPS, COMPACT_STEPS
from perception.segmentation.scores import class_accuracies, class_ious, mean_iou
from scenarios.field_road import offline
from scenarios.field_road.scores import RoadScores
from scenarios.field_road.views import RANGES_M
from scenarios.harness.assembly import PUBLISHED
from scenarios.harness.claims import claim_verdict
from scenarios.harness.records import System
from scenarios.harness.statistics import in_points, pooled
from scenarios.harness.tables import Cell, Table

NETWORKS = {
    "fcn8s": "FCN-8s",
    "front_end": "Front-end",
    "basic": "Front-end + Basic",
    "large@0": "Front-end + Large",
    "large": "Front-end + Large, shipped",
}
MEANS = {"pixel_accuracy": "PA", "mean_accuracy": "MPA", "miou": "MIoU"}
ROADS = {
    "plain": ("Plain concrete", "2.16%"),
    "obstacles": ("Small obstacles", "3.39%"),
    "weedy": ("Weeds and water stains", "3.61%"),
}
PUBLISHED_TABLE4 = {
    "FCN-8s": {"PA": "80.9%", "MPA": "76.5%", "MIoU": "65.3%"},
    "Front-end + Large": {
        "background": "93.0%",
        "road": "91.3%",
        "pole": "79.0%",
        "PA": "88.5%",
        "MPA": "86.0%",
        "MIoU": "74.2%",
    },
}
STILL_GAINING = 0.01  # MIoU, over the last quarter of training


def label(scores: RoadScores, system: System) -> str:
    if system.is_users:
        return system.name
    log = scores.about.get(system.key, {}).get("log", {}).get("all")
    is_gaining = bool(log) and log[-1]["miou"] - log[len(log) * 3 // 4 - 1]["miou"] > STILL_GAINING
    return NETWORKS.get(system.source, system.name) + " †" * is_gaining


def segmenters(scores: RoadScores) -> list[System]:
    """The paper's networks in its order, and then the rest."""
    models = [each for each in scores.run.config.systems if each.kind == "model"]
    order = [*NETWORKS, *(each.source for each in models)]
    return sorted(
        (m for m in models if len(scores.counts(m.key))), key=lambda m: order.index(m.source)
    )


def _lead(ours: np.ndarray, theirs: np.ndarray) -> Cell:
    """In MIoU, paired by world."""
    both = np.stack([ours, theirs], axis=1)
    return pooled(both, lambda sums: -np.diff(mean_iou(sums))[..., 0], "fraction", "higher")


def _by_class(scores: RoadScores, score: object) -> dict[str, list[Cell]]:
    return {
        label(scores, each): offline.class_cells(scores.counts(each.key), score)
        for each in segmenters(scores)
    }


def table4(scores: RoadScores) -> Table:
    columns = _by_class(scores, class_accuracies)
    for cells, system in zip(columns.values(), segmenters(scores), strict=True):
        cells += map(scores.metrics(system).get, MEANS)
    names = [*CLASSES, *MEANS.values()]
    columns |= {
        f"Paper, {name}": [each.get(row) for row in names]
        for name, each in PUBLISHED_TABLE4.items()
    }
    note = "Run with --ablations for the paper's other networks. "
    if large := scores.built_in("large@0"):
        note = ""
        for rival in filter(None, map(scores.built_in, ("fcn8s", "front_end", "basic"))):
            lead = _lead(scores.counts(large.key), scores.counts(rival.key))
            note += claim_verdict(
                f"+Large beats {NETWORKS[rival.source]}", lead, "its lead in MIoU"
            )
    note += (
        f"Each of the paper's networks learned from the same images for {ABLATION_STEPS:,} steps,"
        f" the shipped one for {COMPACT_STEPS:,}, and a context module for a fifth as many more."
        " † marks one that was still improving."
        " Intervals leave out the training seed's variance. A class that is absent is left out of"
        f" the means. {PUBLISHED}"
    )
    rows = list(zip(names, *columns.values(), strict=True))
    return Table("table4", "Table 4. Accuracy in each class", ["Class", *columns], rows, note)


def class_iou(scores: RoadScores) -> Table:
    columns = _by_class(scores, class_ious)
    return Table(
        "class_iou",
        "IoU in each class",
        ["Class", *columns],
        list(zip(CLASSES, *columns.values(), strict=True)),
    )


def table5(scores: RoadScores) -> Table:
    rows: list[list[Cell]] = []
    quoted = {"fcn8s": "80.9 / 76.5 / 65.3", "large@0": "88.5 / 86.0 / 74.2", "large": None}
    for source, published in quoted.items():
        system = scores.built_in(source)
        metrics = scores.metrics(system) if system else {}
        rows.append([NETWORKS[source], "Field roads", *map(metrics.get, MEANS), published])
    rows.append(["FCN-8s", "Flat fields", None, None, None, "90.87 / 88.83 / 75.52"])
    rows.append(
        ["A fully dilated network", "MIT Scene Parsing", None, None, None, "72.81 / 35.60 / 26.68"]
    )
    header = ["Network", "Scenes", *MEANS.values(), "Paper, PA / MPA / MIoU"]
    note = f"The paper quotes the last two rows from other work. {PUBLISHED}"
    return Table("table5", "Table 5. Beside other scenes", header, rows, note)


def table6(scores: RoadScores) -> Table | str:
    rows: list[list[Cell]] = []
    note = ""
    for system in (each for each in segmenters(scores) if each.role == "main"):
        shadowed, clear = (scores.counts(system.key, light) for light in ("shadowed", "clear"))
        if not len(clear):
            return "Table 6 needs a generated world in sunshine, and this run has none."
        for light, counts, published in (("Shadows", shadowed, "73.2%"), ("None", clear, "73.4%")):
            measured = offline.mask_metrics(counts)
            rows.append(
                [
                    label(scores, system),
                    light,
                    *map(measured.get, MEANS),
                    published if system.source == "large" else None,
                ]
            )
        note += (
            f"Without shadows, {system.name}'s MIoU changes by"
            f" {in_points(_lead(clear, shadowed))}. "
        )
    note += f"The same poses in the sunny worlds, with cast shadows on and off. {PUBLISHED}"
    header = ["Network", "Cast shadows", *MEANS.values(), "Paper, MIoU"]
    return Table("table6", "Table 6. Shadow against none", header, rows, note) if rows else ""


def _line_rows(scores: RoadScores) -> dict[str, str]:
    models = {each.key: each.name for each in scores.run.systems("main") if each.kind == "model"}
    return models | {offline.THRESHOLD: "Colour threshold"}


def table7(scores: RoadScores) -> Table:
    rows: list[list[Cell]] = []
    everywhere = range(len(scores.seeds))
    large = scores.built_in("large")
    for key, name in _line_rows(scores).items():
        for road, (title, published) in (
            ROADS if scores.run.is_seeded else {"": ("The scene's", "")}
        ).items():
            if worlds := scores.worlds_where("road", road) if road else everywhere:
                points = [
                    scores.line_error(key, worlds, True, point) for point in range(len(RANGES_M))
                ]
                quoted = (
                    "5%"
                    if key == offline.THRESHOLD
                    else published
                    if large and key == large.key
                    else None
                )
                rows.append([name, title, *points, quoted])
    header = ["Method", "Road", *(f"{metres:g} m" for metres in RANGES_M), "Paper, at most"]
    note = f"Mean lateral error on level road, as a share of its width. {PUBLISHED}"
    return Table("table7", "Table 7. The navigation line", header, rows, note)


def slopes(scores: RoadScores) -> Table:
    names = _line_rows(scores) | {
        offline.TRUE_CENTROIDS: "True mask, the paper's line",
        offline.TRUE_EDGES: "True mask, our line",
    }
    worlds = range(len(scores.seeds))
    rows = [
        [name, *(scores.line_error(key, worlds, level) for level in (True, False))]
        for key, name in names.items()
    ]
    note = (
        "The largest of the five points' mean errors. The paper's line takes the ground to be flat;"
        " ours fits its bend."
    )
    return Table(
        "slopes", "What slopes do to the line", ["Method", "Level road", "Sloping road"], rows, note
    )
