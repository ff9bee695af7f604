"""The closed-loop tables, and the paper's Tables 1 to 3."""

from collections.abc import Mapping

import numpy as np

from perception.trail.designs import COMPACT_STEPS, DESIGNS
from perception.trail.estimates import mean_fusion, product_fusion
from scenarios.forest_trail.scores import HEADLINE, STANDS, TrailScores, chosen
from scenarios.harness.assembly import PUBLISHED
from scenarios.harness.claims import claim_verdict
from scenarios.harness.statistics import Metric, bootstrap
from scenarios.harness.tables import Cell, Table

DETAIL = HEADLINE | {
    "deviation_mean_m": "Mean deviation",
    "deviation_max_m": "Largest deviation",
    "collisions": "Collisions a flight",
    "speed_mps": "Speed",
}
FEATURE_NAMES = {
    "rgb": "RGB",
    "edges": "Edges",
    "equalised": "Equalisation",
    "lab_edges": "CIELab + edges",
    "equalised_edges": "Equalisation + edges",
}
NETWORK_NAMES = {
    "dnn": "DNN",
    "trailnet": "TrailNet",
    "vgg16": "VGG-16",
    "resnet18": "ResNet-18",
    "2cdnn": "2CDNN",
}
STILL_GAINING = 0.005  # accuracy, over the last quarter of training


def by_stand(scores: TrailScores) -> Table:
    rows: list[list[Cell]] = []
    for system in scores.run.systems("main"):
        for stand in filter(scores.stand, STANDS):
            metrics = scores.measure(system, scores.stand(stand))
            rows.append([system.name, stand, *map(metrics.get, DETAIL)])
    return Table("by_stand", "Dense and sparse forest", ["System", "Stand", *DETAIL.values()], rows)


class PaperTables:
    """Rows come from the shipped 2CDNN and its columns, and from any ablations in the run."""

    def __init__(self, scores: TrailScores) -> None:
        self.scores = scores
        rows = set(DESIGNS) - {"best"} if scores.surveyed else set()
        self.systems = {s.source: s for s in scores.run.config.systems if s.source in rows}
        self.answers: dict[str, np.ndarray] = {}
        self.unconverged: set[str] = set()
        for name, system in self.systems.items():
            self.answers[name] = scores.answers[system.key]
            logs = scores.about[system.key]["log"]
            for feature, log in logs.items():
                if len(logs) > 1:
                    self.answers[feature] = scores.answers[f"{system.key}/{feature}"]
                if log[-1]["accuracy"] - log[len(log) * 3 // 4 - 1]["accuracy"] > STILL_GAINING:
                    self.unconverged |= {name, feature} if len(logs) > 1 else {name}
        self.note = (
            "Empty rows need --ablations. "
            * (len(self.systems) == 1)
            + f"Each network learned from the same images for {COMPACT_STEPS:,} steps; † marks one "
            f"that was still improving. Intervals leave out the training seed's variance. "
            + PUBLISHED
        )

    def _label(self, name: str, label: str) -> str:
        return f"{label} †" if name in self.unconverged else label

    def _accuracy(self, name: str) -> Metric | None:
        return self.scores.accuracy(self.answers[name]) if name in self.answers else None

    def _fused(self, feature: str) -> list[np.ndarray]:
        if feature == "rgb" or feature not in self.answers:
            return []
        return [
            rule(self.answers["rgb"], self.answers[feature])
            for rule in (mean_fusion, product_fusion)
        ]

    def _against(self, claim: str, rivals: Mapping[str, np.ndarray]) -> str:
        """Whether 2CDNN leads its best rival, by the paired difference over worlds."""
        if not rivals or len(self.scores.seeds) < 2:
            return ""
        right = {
            name: (chosen(each) == self.scores.truth).mean(axis=1) for name, each in rivals.items()
        }
        rival = max(right, key=lambda name: right[name].mean())
        ours = (chosen(self.answers["2cdnn"]) == self.scores.truth).mean(axis=1)
        lead = bootstrap(ours - right[rival], "fraction", "higher")
        return claim_verdict(claim, lead, f"2CDNN's lead over {rival}")

    def table1(self) -> Table:
        rows: list[list[Cell]] = []
        rivals: dict[str, np.ndarray] = {}
        for feature, label in FEATURE_NAMES.items():
            fused = self._fused(feature)
            cells: list[Cell] = [*map(self.scores.accuracy, fused)] or [None, None]
            published: list[Cell] = (
                ["87.94%", "91.31%"] if feature == "equalised_edges" else [None, None]
            )
            rows.append([self._label(feature, label), self._accuracy(feature), *cells, *published])
            names = (f"{label} alone", f"{label} by mean", f"{label} by product")
            if feature in self.answers:
                rivals |= dict(zip(names, [self.answers[feature], *fused], strict=False))
        del rivals["Equalisation + edges by product"]
        header = [
            "Input",
            "Alone",
            "Mean with RGB",
            "Product with RGB",
            "Paper, alone",
            "Paper, product",
        ]
        finding = self._against("equalisation + edges by product is best", rivals)
        return Table(
            "table1", "Table 1. Feature maps and fusions", header, rows, finding + self.note
        )

    def table2(self) -> Table:
        rows: list[list[Cell]] = [
            [
                self._label("early_fusion", "One column on RGB + feature map"),
                self._accuracy("early_fusion"),
                None,
            ],
            [self._label("2cdnn", "2CDNN"), self._accuracy("2cdnn"), "91.31%, 3.48 points ahead"],
        ]
        early = self.answers.get("early_fusion")
        rivals = {} if early is None else {"early fusion": early}
        note = self._against("two columns beat one", rivals) + self.note
        return Table(
            "table2", "Table 2. Early and late fusion", ["Method", "Accuracy", "Paper"], rows, note
        )

    def table3(self) -> Table:
        rows: list[list[Cell]] = []
        for name, label in NETWORK_NAMES.items():
            metrics = self.scores.metrics(self.systems[name]) if name in self.systems else {}
            published = {"dnn": "85.2%", "2cdnn": "91.31%"}.get(name)
            rows.append([self._label(name, label), *map(metrics.get, HEADLINE), published])
        others = (name for name in NETWORK_NAMES if name in self.answers and name != "2cdnn")
        finding = self._against(
            "2CDNN is the most accurate", {NETWORK_NAMES[n]: self.answers[n] for n in others}
        )
        header = ["Network", *HEADLINE.values(), "Paper, accuracy"]
        note = f"{finding}All steer through the controller that was tuned for 2CDNN. {self.note}"
        return Table("table3", "Table 3. Networks, offline and steering", header, rows, note)
