"""What the scenarios whose models are detectors share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import agents
from envs.backend import Camera, Frame
from perception.camera import Lens
from perception.datasets import Source, Split, usual_split
from perception.detection.boxes import Detections, Labels, as_detections
from perception.detection.data import read_box_set
from perception.detection.designs import Course, Design
from perception.detection.drawing import with_boxes
from perception.detection.model import Detector
from perception.detection.scores import IOUS, Ranking
from perception.detection.writing import write_group, write_index
from perception.network import Network
from perception.training.job import Job
from scenarios.harness.offline import Examiner, ask
from scenarios.harness.records import Config, System
from scenarios.harness.scenario import Evaluation, Prediction, Scenario
from scenarios.harness.scores import Scores
from scenarios.harness.statistics import Metric, weighted
from scenarios.harness.tables import Cell, Table, in_words
from scenarios.harness.terminal import progress

LEAST_VISIBLE = 0.25
SLIVER_PX = 6  # a box that the frame's edge cuts thinner than this is ignored too
SHOWN_SCORE = 0.3
STILL_GAINING = 0.01  # mAP50, over the last quarter of training


def lens_of(camera: Camera) -> Lens:
    return Lens(camera.matrix, np.array(camera.distortion), (camera.width, camera.height))


def labels_of(frame: Frame, first_label: int) -> Labels:
    """AirSim does not say how much of a target shows, so there none counts as hidden."""
    boxes = frame.boxes
    assert boxes is not None
    low, high = boxes.xyxy[:, :2], boxes.xyxy[:, 2:]
    is_cut = (low <= 0) | (high >= frame.image.shape[1::-1])
    is_ignored = (boxes.visible < LEAST_VISIBLE) | (is_cut & (high - low < SLIVER_PX)).any(axis=1)
    return Labels(
        boxes.xyxy.astype(float), boxes.label.astype(int) - first_label, is_ignored, boxes.instance
    )


def detect(
    examiner: Examiner[Detections],
    systems: Iterable[System],
    image: np.ndarray,
    truth: Labels | None,
    classes: int,
) -> dict[str, Detections]:
    """By key. The oracle is told the truth, and systems that share a file share an answer."""
    found, by_file, nothing = {}, dict[tuple[str, str], Detections](), Detections.none(classes)
    for system in systems:
        if system.kind == "model":
            if (file := system.model_id) not in by_file:
                by_file[file] = examiner.ask(system.key, image) or nothing
            found[system.key] = by_file[file]
        elif system.source == "oracle" and truth:
            found[system.key] = Detections.of_labels(
                truth.xyxy, np.ones(len(truth.xyxy)), truth.labels, classes
            )
        elif not system.is_users:
            found[system.key] = nothing
    return found


def marked_if_gaining(scores: Scores, system: System, title: str) -> str:
    log = scores.about.get(system.key, {}).get("log", {}).get("detector")
    return title + " †" * (
        bool(log) and log[-1]["map50"] - log[len(log) * 3 // 4 - 1]["map50"] > STILL_GAINING
    )


class DetectionScenario(Scenario):
    classes: ClassVar[Sequence[str]]
    course: ClassVar[Course]
    designs: ClassVar[Mapping[str, Design]]

    @abstractmethod
    def training_views(self, seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]: ...

    def adapt(self, network: Network) -> agents.Model:
        return Detector(network, self.classes)

    def load_agent(self, system: System, config: Config) -> agents.Agent:
        agent = super().load_agent(system, config)
        if (own := self._classes_of(getattr(agent, "model", None))) != list(self.classes):
            raise ValueError(
                f"{system.source} detects {', '.join(own)}, and {self.name} needs:"
                f" {', '.join(self.classes)}"
            )
        return agent

    def _classes_of(self, model: object) -> list[str]:
        """One that was trained on a user's data may have that data's own."""
        return list(getattr(model, "about", {}).get("classes", self.classes))

    def _ask(self, model: agents.Model, image: np.ndarray) -> Detections:
        return ask(model, image, lambda output, _: as_detections(output, self._classes_of(model)))

    def draw(self, agent: agents.Agent, observation: Any, settings: Any) -> np.ndarray:
        found = getattr(agent, "found", None) or Detections.none(len(self.classes))
        return with_boxes(
            observation["image"], found[found.confidence >= SHOWN_SCORE], self.classes
        )

    def interpret(self, output: Any, image: np.ndarray) -> Detections:
        return as_detections(output, self.classes)

    def mark(self, answers: Sequence[Detections], truths: Sequence[Labels]) -> float:
        ranking = Ranking(
            [each.listed() for each in answers], truths, [0] * len(truths), len(self.classes)
        )
        return float(np.nan_to_num(ranking.mean()[0]))

    def predict(self, model: agents.Model, image: np.ndarray) -> Prediction:
        found, classes = self._ask(model, image), self._classes_of(model)
        sure = found[found.confidence >= SHOWN_SCORE]
        counts = zip(classes, np.bincount(sure.labels, minlength=len(classes)), strict=True)
        words = ", ".join(f"{count} {name}" for name, count in counts if count) or "nothing"
        return Prediction(
            {"boxes": found.described(classes)}, words, with_boxes(image, sure, classes)
        )

    def render_world(self, seed: int, images: int, folder: Path) -> None:
        write_group(folder, self.training_views(seed, images))

    def finish_dataset(self, folder: Path) -> None:
        write_index(folder, self.classes)

    def train(
        self, name: str, job: Job, data: Source, out: Path, about: dict[str, Any]
    ) -> dict[str, Any]:
        from perception.training.detection import train

        return train(
            self.designs[name],
            self.course,
            job,
            read_box_set(data, self.classes, or_its_own=True),
            out,
            about,
        )

    def evaluate_folder(self, model: agents.Model, data: Source, split: Split | None) -> Evaluation:
        whole = read_box_set(data, self._classes_of(model))
        # A model that learned from such a folder is scored on what was held out from it.
        has_learned = "--data" in getattr(model, "about", {}).get("command", "")
        split = split or usual_split(whole.groups, "validation" if has_learned else "all")
        if not len(part := whole.split(split)):
            raise ValueError(f"the {split} split of {data.folder} is empty")

        def images() -> Iterator[tuple[int, np.ndarray, Labels]]:
            with progress("Scoring images", len(part)) as update:
                for index, group in enumerate(np.unique(part.groups, return_inverse=True)[1]):
                    yield int(group), *part.read(index)
                    update(index + 1)

        return self._evaluation(model, images(), f"from {data.folder} (split: {split})")

    def evaluate_worlds(
        self, model: agents.Model, settings: Any, seeds: Sequence[int]
    ) -> Evaluation:
        worlds = enumerate(self.tour(settings, seeds))
        images = (
            (index, *each)
            for index, (seed, task) in worlds
            for each in self.samples(task, settings, seed)
        )
        return self._evaluation(
            model, images, f"from {len(seeds)} worlds of the {settings.suite} suite"
        )

    def _evaluation(
        self, model: agents.Model, images: Iterable[tuple[int, np.ndarray, Labels]], where: str
    ) -> Evaluation:
        classes = self._classes_of(model)
        answered = (
            (group, self._ask(model, image).listed(), truth) for group, image, truth in images
        )
        groups, found, truths = zip(*answered, strict=True)
        rankings = [Ranking(found, truths, groups, len(classes), least) for least in IOUS]

        def rate(statistic: Any) -> Metric | None:
            return weighted(statistic, range(max(groups) + 1), max(groups) + 1)

        metrics = {
            "map50": rate(rankings[0].mean),
            "map": rate(lambda weights: np.mean([each.mean(weights) for each in rankings], axis=0)),
        }
        if metrics["map50"] is None:
            raise ValueError(
                f"no box {where} is of a class that counts, so there is nothing to score"
            )
        by_class = {
            name: rate(lambda weights, k=k: rankings[0].by_class(weights)[:, k])
            for k, name in enumerate(classes)
        }
        counts = rankings[0].truths.sum(axis=1)
        rows: list[list[Cell]] = [
            [name, f"{count:.0f}", cell or "absent"]
            for (name, cell), count in zip(by_class.items(), counts, strict=True)
        ]
        result = {name: metric and metric.value for name, metric in metrics.items()} | {
            "images": len(found),
            "metrics": metrics,
            "ap50": {name: cell and cell.value for name, cell in by_class.items()},
        }
        title = (
            f"mAP50 {in_words(metrics['map50'])} and mAP {in_words(metrics['map'])} on"
            f" {len(found):,} images {where}"
        )
        return result, Table(
            "classes",
            title,
            ["Class", "Boxes", "AP50"],
            rows,
            "A class that is absent from the truth is left out of the means.",
        )
