"""The paper's Table 1, and Gabor filters against none."""

from collections.abc import Sequence

import numpy as np

from perception.aircraft.designs import ABLATION_STEPS, COURSE
from scenarios.air_to_air.scores import TRAINING_SEEDS, FormationScores
from scenarios.air_to_air.views import SITUATIONS
from scenarios.harness.claims import claim_verdict
from scenarios.harness.detection import marked_if_gaining
from scenarios.harness.records import System
from scenarios.harness.statistics import Metric, weighted
from scenarios.harness.tables import Cell, Table

ROWS = {
    "vlad": "SIFT, VLAD and an SVM",
    "bow": "SIFT, a bag of words and an SVM",
    "fisher": "SIFT, Fisher vectors and an SVM",
    "plain@0": "GDCN with no Gabor filters",
    "gdcn@0": "GDCN",
    "gdcn": "GDCN, shipped",
}
NETWORKS = {
    "gdcn": "Gabor",
    "narrow": "Plain, equal parameters",
    "plain": "Plain, equal computation",
}


def table1(scores: FormationScores) -> Table:
    systems = [
        *filter(None, map(scores.built_in, ROWS)),
        *(each for each in scores.run.systems("main") if each.kind == "model" and each.is_users),
    ]
    rows: list[list[Cell]] = [
        [
            marked_if_gaining(scores, each, ROWS.get(each.source, each.name)),
            *map(scores.metrics(each).get, ("accuracy", "map50")),
            *(scores.boxes.precision(sheet, each.key) for sheet in SITUATIONS),
        ]
        for each in systems or scores.run.systems("main")
    ]
    note = (
        "ACC is the share of true boxes whose surest detection has their class; one with none is"
        " wrong. The last four columns are mAP50. The SIFT baselines classify the shipped"
        " network's boxes, without its scores. The shipped network learned for"
        f" {COURSE.compact_steps:,} steps, and the others for {ABLATION_STEPS:,}; † marks one that"
        " was still improving. None of the paper's own figures survive."
        + " Run with --ablations for its other rows."
        * (not scores.built_in("vlad"))
    )
    return Table(
        "table1",
        "Table 1. Accuracy and mAP",
        ["Method", "ACC", "mAP50", *(name.capitalize() for name in SITUATIONS)],
        rows,
        note,
    )


def trained(scores: FormationScores, design: str) -> list[System]:
    """One network's ablations, a system for each training seed."""
    return list(filter(None, (scores.built_in(f"{design}@{seed}") for seed in TRAINING_SEEDS)))


def over_seeds(
    scores: FormationScores, sheet: str, systems: Sequence[System], less: Sequence[System] = ()
) -> Metric | None:
    """Their mean mAP50, less that of some others."""

    def mean(some: Sequence[System], weights: np.ndarray) -> np.ndarray:
        return np.sum(
            [scores.boxes.ranking(sheet, each.key).mean(weights) / len(some) for each in some],
            axis=0,
        )

    return weighted(
        lambda weights: mean(systems, weights) - mean(less, weights),
        range(len(scores.seeds)),
        len(scores.seeds),
    )


def gabor_table(scores: FormationScores) -> Table:
    rows, note, gabor = list[list[Cell]](), "", trained(scores, "gdcn")
    for design, title in NETWORKS.items():
        systems = trained(scores, design)
        each_seed = ", ".join(f"{scores.metrics(each)['map50'].value:.1%}" for each in systems)
        sheets = (over_seeds(scores, sheet, systems) for sheet in ("all", "small", "rolled"))
        rows.append(
            [
                title,
                f"{scores.about[systems[0].key]['parameters']:,}",
                scores.milliseconds(systems[0].key),
                each_seed,
                *sheets,
            ]
        )
        for sheet, claim in (
            {"rolled": "orientation", "small": "scale"}.items() if systems != gabor else ()
        ):
            note += claim_verdict(
                f"Gabor filters make it robust to {claim}",
                over_seeds(scores, sheet, gabor, systems),
                f"at {title.split(', ')[1]}, their lead on {sheet} aircraft",
            )
    note += (
        f"Means over {len(gabor)} training seeds of {ABLATION_STEPS:,} steps each. Intervals are"
        " over worlds; the fourth column shows what the seed adds."
    )
    return Table(
        "gabor",
        "Gabor filters against none",
        ["Backbone", "Parameters", "Time", "mAP50 by seed", "mAP50", "Small", "Rolled"],
        rows,
        note,
    )
