"""The paper's Tables 1 to 3, and where the error comes from."""

from perception.localization.designs import ABLATION_STEPS, COURSE
from scenarios.harness.assembly import PUBLISHED
from scenarios.harness.claims import claim_verdict
from scenarios.harness.detection import marked_if_gaining
from scenarios.harness.records import System
from scenarios.harness.tables import Cell, Table, in_words
from scenarios.visual_localization.scores import LocalizationScores, mean, quantile
from scenarios.visual_localization.trial_views import ANGLES
from scenarios.visual_localization.trials import HOVER_HZ, HOVER_S, SOURCES

TABLE1 = {
    "faster_rcnn": "Faster R-CNN",
    "cascade": "+ R",
    "pyramid": "+ F",
    "full@0": "The full network",
    "full": "The full network, shipped",
}
TABLE2 = {
    "vgg16": "Faster R-CNN, VGG-16",
    "resnet101": "Faster R-CNN, ResNet-101",
    "no_crelu": "The full network, no C.ReLU",
    "full@0": TABLE1["full@0"],
    "full": TABLE1["full"],
}
BUDGET = (
    f"The paper's networks learned from the same images for {ABLATION_STEPS:,} steps, and the"
    f" shipped one for {COURSE.compact_steps:,}; † marks one that was still improving. Intervals"
    " leave out the training seed's variance. "
)


def _detectors(scores: LocalizationScores, titles: dict[str, str]) -> dict[str, System]:
    """The paper's rows, and then any others."""
    systems = [
        *filter(None, map(scores.built_in, titles)),
        *(each for each in scores.run.systems("main") if each.kind == "model" and each.is_users),
    ]
    return {
        marked_if_gaining(scores, each, titles.get(each.source, each.name)): each
        for each in systems
    }


def _claims(scores: LocalizationScores, titles: dict[str, str], rivals: list[str]) -> str:
    if not (ours := scores.built_in("full@0")):
        return "Run with --ablations for the paper's other networks. "
    leads = {
        titles[each.source]: scores.boxes.lead("aimed", ours.key, each.key)
        for each in filter(None, map(scores.built_in, rivals))
    }
    return "".join(
        claim_verdict(f'the full network beats "{title}"', lead, "its lead in AP50")
        for title, lead in leads.items()
    )


def table1(scores: LocalizationScores) -> Table:
    kinds = {
        "AP": (None, "all"),
        "AP50": (0.5, "all"),
        "AP75": (0.75, "all"),
        "AP small": (None, "small"),
        "AP medium": (None, "medium"),
    }
    rows: list[list[Cell]] = [
        [
            title,
            *(scores.boxes.precision("aimed", system.key, None, *kind) for kind in kinds.values()),
            "87.9%" if system.source.startswith("full") else None,
        ]
        for title, system in _detectors(scores, TABLE1).items()
    ]
    note = (
        _claims(scores, TABLE1, ["faster_rcnn", "cascade", "pyramid"])
        + f"R is the cascade, and F the pyramid. {BUDGET}{PUBLISHED}"
    )
    return Table(
        "table1",
        "Table 1. The cascade and the pyramid",
        ["Network", *kinds, "Paper, AP50"],
        rows,
        note,
    )


def table2(scores: LocalizationScores) -> Table:
    rows: list[list[Cell]] = [
        [title, scores.boxes.precision("aimed", system.key), scores.milliseconds(system.key)]
        for title, system in _detectors(scores, TABLE2).items()
    ]
    note = (
        _claims(scores, TABLE2, ["vgg16", "resnet101", "no_crelu"])
        + "Times are for one image on one core."
    )
    return Table("table2", "Table 2. Backbones", ["Network", "AP50", "Time"], rows, note)


def methods(scores: LocalizationScores) -> dict[str, str]:
    """By their names in the records."""
    found = {}
    for system in (each for each in scores.run.systems("main") if each.kind == "model"):
        if (frame := scores.per_frame(system)) != system.key:
            found[frame] = f"{system.name}, one frame"
        found[system.key] = system.name + f", after {HOVER_S:g} s" * (frame != system.key)
    return found


def table3(scores: LocalizationScores) -> Table:
    paper, rows = scores.built_in("full"), list[list[Cell]]()
    for method, title in methods(scores).items():
        for angle in ANGLES:
            rates = [
                scores.of_trials(method, column, angle_deg=angle)
                for column in ("right_region", "has_fix")
            ]
            errors = [
                scores.of_trials(method, statistic=each, angle_deg=angle)
                for each in (quantile(0.5), mean, quantile(0.95))
            ]
            published = (
                ("91.1%, 0.22 m" if angle == 90 else "within 0.3 m")
                if paper and method == paper.key
                else None
            )
            rows.append(
                [
                    title,
                    f"{angle}°",
                    *rates,
                    *errors,
                    scores.of_trials(method, angle_deg=angle, off_axis=1),
                    published,
                ]
            )
    note = (
        "Views aim at a landmark, and count if at least a quarter of it shows. Wrong fixes count in"
        " the error. "
    )
    for system in scores.run.systems("main"):
        if held := scores.of_trials(system.key, "in_ellipse"):
            note += (
                f"After hovering for {HOVER_S:g} s at {HOVER_HZ} frames a second, {system.name}'s"
                f" 95% ellipse holds the truth {in_words(held)} of the time, and in flight"
                f" {in_words(scores.flight_coverage(system))}. "
            )
    header = [
        "Method",
        "Angle",
        "Right region",
        "With a fix",
        "Median error",
        "Mean",
        "95th percentile",
        "Median, off axis",
        "Paper",
    ]
    return Table(
        "table3", "Table 3. Position error by camera angle", header, rows, note + PUBLISHED
    )


def sources(scores: LocalizationScores) -> Table:
    titles = (
        "The detector: its box in place of the true one",
        "The geometry: a true box's middle is not the centre",
        "The sensors, and the calibration",
        "None of them",
    )
    rows: list[list[Cell]] = [
        [title, *(scores.of_trials(name, angle_deg=angle) for angle in ANGLES)]
        for name, title in zip(SOURCES, titles, strict=True)
    ]
    found = scores.in_worlds("calibration.json")[0]
    note = (
        "The paper's method's median error from each source alone, with the truth in place of the"
        f" others. Calibration from {found['views']} rendered chessboards gave a focal length of"
        f" {found['found']:.2f} px, {abs(found['found'] / found['true'] - 1):.2%} from the true"
        f" one, with an RMS of {found['rms_px']:.2f} px."
    )
    return Table(
        "sources",
        "Where the error comes from",
        ["Source", *(f"{angle}°" for angle in ANGLES)],
        rows,
        note,
    )
