"""The paper's Tables 2 to 7."""

import numpy as np

from perception import fusion
from perception.patrol.designs import ABLATION_STEPS, CLASSES, COURSE
from scenarios.harness.assembly import PUBLISHED
from scenarios.harness.claims import claim_verdict
from scenarios.harness.detection import marked_if_gaining
from scenarios.harness.statistics import in_points, weighted
from scenarios.harness.tables import Cell, Table
from scenarios.multi_drone_patrol.registration_checks import WRONG_PX
from scenarios.multi_drone_patrol.scores import ASSOCIATION, PatrolScores

EXAMPLES = {  # two drones' masses on car, van, truck and the whole frame
    2: ("weak", [[0.6, 0.3, 0.1, 0], [0.4, 0.4, 0.2, 0]]),
    3: ("strong", [[0.9, 0, 0.1, 0], [0, 0.9, 0.1, 0]]),
}
DETECTORS = {
    "improved@0": "Improved RetinaNet",
    "retinanet": "RetinaNet",
    "yolov3": "YOLOv3",
    "faster_rcnn": "Faster R-CNN",
    "ssd": "SSD",
    "improved": "Improved RetinaNet, shipped",
}
ASSOCIATORS = {
    "greedy": "The paper's",
    "position_only": "Position only",
    "hungarian": "Hungarian",
    "jpda": "JPDA",
}
RULES = {"dst": "DST", "dsmt": "DSmT (PCR5)", "pcr6": "DSmT (PCR6)", "switch": "Dynamic switch"}


def conflict_table(number: int) -> Table:
    kind, masses = EXAMPLES[number]
    rows = {
        "Drone L": np.array(masses[0]),
        "Drone M": np.array(masses[1]),
        "DST": fusion.dempster(masses),
        "DSmT": fusion.pcr5(masses),
    }
    distance = float(fusion.conflict(masses))
    note = (
        f"The sources' Jousselme distance is {distance:.3f}, so the switch takes"
        f" {'DSmT' if distance > fusion.CONFLICT_LIMIT else 'DST'}. The paper's own example is"
        " lost."
    )
    cells = [[name, *(f"{mass:.4f}" for mass in each[:3])] for name, each in rows.items()]
    return Table(
        f"table{number}", f"Table {number}. A {kind} conflict", ["", *CLASSES[:3]], cells, note
    )


def table4(scores: PatrolScores) -> Table:
    models = [
        each
        for each in scores.run.config.systems
        if each.kind == "model" and (each.source != "best" or not scores.built_in("improved"))
    ]
    order, rows, worlds = [*DETECTORS, *(each.source for each in models)], [], len(scores.seeds)
    for system in sorted(models, key=lambda each: order.index(each.source)):
        ranking = scores.boxes.ranking("team", f"{system.key}/single")
        by_class = np.nan_to_num(ranking.by_class()[0], nan=-1)
        name = marked_if_gaining(scores, system, DETECTORS.get(system.source, system.name))
        cells = [f"{each:.1%}" if each >= 0 else "absent" for each in by_class]
        rows.append(
            [
                name,
                weighted(ranking.mean, range(worlds), worlds),
                *cells,
                scores.milliseconds(system.key),
            ]
        )
    note = "Run with --ablations for the paper's other detectors. "
    if ours := scores.built_in("improved@0"):
        rivals = filter(None, map(scores.built_in, ("retinanet", "yolov3", "faster_rcnn", "ssd")))
        leads = {
            each.source: scores.boxes.lead("team", f"{ours.key}/single", f"{each.key}/single")
            for each in rivals
        }
        note = "".join(
            claim_verdict(f"its detector beats {DETECTORS[name]}", lead, "the lead")
            for name, lead in leads.items()
        )
    note += (
        f"The paper's detectors learned from the same images for {ABLATION_STEPS:,} steps, and the"
        f" shipped one for {COURSE.compact_steps:,}; † marks one that was still improving."
        " Intervals leave out the training seed's variance. Times are on one core; the paper gives"
        " 85 ms on a TITAN X."
    )
    return Table(
        "table4",
        "Table 4. Detectors, one drone",
        ["Detector", "mAP50", *CLASSES, "Time"],
        rows,
        note,
    )


def table5(scores: PatrolScores) -> Table:
    rows: list[list[Cell]] = []
    for detector in ("surf", "sift", "orb"):
        for matcher, title in (("kd_tree", "k-d tree"), ("brute_force", "brute force")):
            name = f"scheme/{detector}/{matcher}"
            means = [
                scores.share(name, part, 1, unit=unit)
                for part, unit in ((2, "count"), (3, "px"), (4, "px"))
            ]
            time = scores.milliseconds(f"/features/{detector}", f"/matching/{detector}/{matcher}")
            rows.append([f"{detector.upper()}, {title}", scores.share(name, 1, 0), *means, time])
    header = ["Scheme", "Registered", "Matched pairs", "RMSE", "From the truth", "Time for a pair"]
    note = (
        f"A fit more than {WRONG_PX:g} px from the ground's true homography does not count as"
        " registered."
    )
    pairs, failed, wrong, _ = np.sum(
        [each.get("registration/team", [0] * 4) for each in scores.counts], axis=0
    )
    note += (
        f" Over the sweeps, {failed:.0f} of {pairs:.0f} neighbouring pairs failed or were vetoed by"
        f" the poses, and fell back to single-drone results. {wrong:.0f} were used though further"
        " than that from the truth."
    )
    return Table("table5", "Table 5. Registration", header, rows, note)


def table6(scores: PatrolScores) -> Table:
    rows: list[list[Cell]] = [
        [
            title,
            *(scores.share(f"association//{name}", *parts) for parts in ASSOCIATION.values()),
            scores.milliseconds("/candidates", f"/association/{name}"),
        ]
        for name, title in (ASSOCIATORS | {"best": "Ours, from the poses"}).items()
    ]
    note = (
        "A decision is a target detected with a score of 0.3 or more, and another registered view"
        " that holds it or pairs it. It is right if the box is paired with that target's box there,"
        " or is left alone when there is none. Precision and recall are over pairs."
    )
    return Table(
        "table6",
        "Table 6. Association",
        ["Method", "Accuracy", "Precision", "Recall", "Time"],
        rows,
        note,
    )


def table7(scores: PatrolScores) -> Table:
    boxes, paper = scores.boxes, ("/registration", "/candidates", "/association/greedy")
    methods: dict[str, tuple[str, tuple[str, ...]]] = {
        name: (title, (*paper, f"/fusion/{name}")) for name, title in RULES.items()
    }
    methods |= {
        "wbf": ("Weighted boxes fusion", ("/registration", "/fusion/wbf")),
        "tracking": ("One drone, with our tracking", ()),
        "best": ("Ours", ("/fusion/best",)),
    }
    rows: list[list[Cell]] = [["No fusion", boxes.precision("team", "/single"), *[None] * 6]]
    for name, (title, stages) in methods.items():
        gains = [boxes.lead("team", f"/{name}", "/single", relative=each) for each in (False, True)]
        own = boxes.lead("team", f"/{name}_own", "/single")
        rows.append(
            [
                title,
                boxes.precision("team", f"/{name}"),
                *gains,
                own,
                boxes.precision("team", f"/{name}", least_iou=0.75),
                scores.milliseconds(*stages),
                "12.83%" if name == "switch" else None,
            ]
        )
    rows[0][5] = boxes.precision("team", "/single", least_iou=0.75)
    note = claim_verdict("fusion helps", boxes.lead("team", "/switch", "/single"), "the gain")
    for rival in ("dst", "dsmt"):
        note += claim_verdict(
            f"the switch beats {RULES[rival]} alone",
            boxes.lead("team", "/switch", f"/{rival}"),
            "its lead",
        )
    if lead := boxes.lead("team", "/best", "/wbf"):
        note += f"Against weighted boxes fusion, ours scores {in_points(lead)}. "
    note += (
        "Every row takes the same boxes. Times cover registration, association and fusion for one"
        f" instant. {PUBLISHED}"
    )
    header = [
        "Fusion",
        "mAP50",
        "Gain, points",
        "Gain, relative",
        "Gain with no added boxes",
        "mAP75",
        "Time",
        "Paper, gain",
    ]
    return Table("table7", "Table 7. Fusion", header, rows, note)


def formation_table(scores: PatrolScores, titles: dict[str, str]) -> Table:
    rows: list[list[Cell]] = [
        [
            title,
            scores.share(f"registration/{sheet}", 3, 0),
            scores.share(f"registration/{sheet}", 1, 0),
            scores.boxes.precision(sheet, "/single"),
            *(scores.boxes.lead(sheet, name, "/single") for name in ("/switch", "/best")),
        ]
        for sheet, title in titles.items()
    ]
    header = [
        "Team",
        "Overlap",
        "Pairs that failed to register",
        "mAP50, no fusion",
        "The paper's gain",
        "Our gain",
    ]
    return Table(
        "formations",
        "Other teams",
        header,
        rows,
        "Each team flies 3 s over the middle of each strip. Gains are in points, on that team's own"
        " images.",
    )
