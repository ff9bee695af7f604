"""The experiment: who flies, in what environment, and what is recorded."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import agents
from agents import formation
from envs.formation_flight import FAILURES, FormationFlight
from envs.formation_settings import FormationSettings
from perception.aircraft.designs import ABLATION_STEPS, CLASSES, COURSE, DESIGNS
from perception.aircraft.sift import POOLINGS, SiftDetector
from perception.datasets import Source
from perception.detection.boxes import Labels
from perception.detection.data import read_box_set
from perception.detection.drawing import with_boxes
from perception.detection.model import Detector
from perception.images import encode_image
from perception.onnx_model import SHIPPED, open_onnx
from perception.training.job import Job
from scenarios.air_to_air import views
from scenarios.air_to_air.scores import HEADLINE, TRAINING_SEEDS, FormationScores
from scenarios.air_to_air.settings import Settings
from scenarios.harness.box_records import BoxLog
from scenarios.harness.claims import Published
from scenarios.harness.detection import SHOWN_SCORE, DetectionScenario, detect, lens_of
from scenarios.harness.episode import Columns
from scenarios.harness.folders import write_json
from scenarios.harness.offline import Examiner
from scenarios.harness.records import Run, System
from scenarios.harness.settings import with_model_settings

if TYPE_CHECKING:
    from scenarios.harness.report import Report

CURVE_VIEWS, PICTURES = 2, 3  # in each world, for each point; and for each situation


def _staged(
    task: FormationFlight, settings: Settings, seed: int, with_curves: bool
) -> Iterator[tuple[str, np.ndarray, Labels]]:
    rng = np.random.default_rng([seed, 2])
    sheets = [*views.SITUATIONS.items()] * (settings.views // len(views.SITUATIONS)) + [
        *views.CURVES.items()
    ] * CURVE_VIEWS * with_curves
    for sheet, staging in sheets:
        yield (
            sheet,
            *views.stage(
                task.backend,
                task.actors,
                task.origin,
                settings,
                staging,
                2 if sheet in views.SITUATIONS else 4,
                rng,
            ),
        )


class AirToAir(DetectionScenario):
    name = "air_to_air"
    environment = "Skyloop/AirToAir-v0"
    settings, environment_settings = with_model_settings(Settings), FormationSettings
    columns = Columns(
        (
            "distance_error_m",
            "nearest_m",
            "tanker_x",
            "tanker_y",
            "receiver_x",
            "receiver_y",
            "lead_north_m",
            "lead_east_m",
        ),
        ("forward", "right", "down", "yaw"),
        FAILURES,
        "distance_error_m",
        reports=("x", "y"),
    )
    headline = HEADLINE
    published = (
        Published("Accuracy", None, "accuracy"),
        Published("mAP50, rolled", "robust", "map50_rolled"),
        Published("mAP50, small", "robust", "map50_small"),
    )
    default_seeds = "0-5"
    quick_settings: ClassVar = {"views": 8, "curves": False, "duration_s": 8.0}
    sightless: ClassVar = {
        "oracle": lambda settings: formation.Oracle(settings.distance_m, settings.speed),
        "blind": lambda settings: formation.Blind(settings.distance_m, settings.speed),
    }

    models: ClassVar = dict.fromkeys(("gdcn", "best"), SHIPPED / "aircraft_gdcn.onnx")
    classes, course, designs = CLASSES, COURSE, DESIGNS
    ablations: ClassVar = dict.fromkeys(
        (*POOLINGS, *(f"{name}@{seed}" for seed in TRAINING_SEEDS for name in DESIGNS)), "offline"
    )
    ablation_steps, data_version, data_size = ABLATION_STEPS, 1, (160, 50)

    def _proposer(self) -> Detector:
        return Detector(open_onnx(self.models["gdcn"]), CLASSES)

    def model_path(self, source: str) -> Path:
        path = super().model_path(source)
        return path.with_suffix(".npz") if source in POOLINGS else path

    def load_model(self, source: str, settings: Settings) -> agents.Model:
        if source in POOLINGS:
            return SiftDetector(self.model_path(source), self._proposer())
        return super().load_model(source, settings)

    def train(
        self, name: str, job: Job, data: Source, out: Path, about: dict[str, Any]
    ) -> dict[str, Any]:
        if name not in POOLINGS:
            return super().train(name, job, data, out, about)
        from perception.training.sift import train

        return train(name, job, read_box_set(data, CLASSES), self._proposer(), out, about)

    def controller(self, model: agents.Model, system: System, settings: Settings) -> agents.Agent:
        kind = formation.BestFollower if settings.tracks(system) else formation.PaperFollower
        return kind(
            model,
            lens_of(settings.camera),
            settings.camera.mount,
            settings.distance_m,
            settings.speed,
            1 / settings.control_hz,
        )

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        settings = self.settings_of(run.config)
        examiner = Examiner(self.load_models(run.config), self.interpret)
        boxes, is_first, systems = BoxLog(), seed == run.config.seeds[0], run.config.systems
        pictured = (
            next((each.key for each in systems if each.kind == "model"), None) if is_first else None
        )
        with self.open_world(run, seed) as task:
            write_json(folder / "site.json", {"has_tanker": task.manoeuvres.tanker is not None})
            for index, (sheet, image, truth) in enumerate(
                _staged(task, settings, seed, settings.curves)
            ):
                asked = [
                    each
                    for each in systems
                    if sheet in views.SITUATIONS or each.source not in POOLINGS
                ]
                found = detect(examiner, asked, image, truth, len(CLASSES))
                for name in (sheet, *["all"] * (sheet in views.SITUATIONS)):
                    boxes.add(name, truth, found)
                if (
                    pictured
                    and sheet in views.SITUATIONS
                    and index < PICTURES * len(views.SITUATIONS)
                ):
                    drawn = with_boxes(
                        image, found[pictured][found[pictured].confidence >= SHOWN_SCORE], CLASSES
                    )
                    (folder / f"view-{sheet}-{index:02}.jpg").write_bytes(encode_image(drawn))
        boxes.write(folder)
        examiner.write(folder, is_first)

    def samples(
        self, task: FormationFlight, settings: Settings, seed: int
    ) -> Iterator[tuple[np.ndarray, Labels]]:
        return (
            (image, truth) for _, image, truth in _staged(task, settings, seed, with_curves=False)
        )

    def training_views(self, seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
        return views.training_views(seed, count)

    def scores(self, run: Run) -> FormationScores:
        return FormationScores(run)

    def report(self, run: Run) -> "Report":
        from scenarios.air_to_air.report import build_report  # workers need no Matplotlib

        return build_report(run)


SCENARIO = AirToAir()
