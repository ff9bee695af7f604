"""The experiment: who flies, in what environment, and what is recorded."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from msgspec.structs import replace

import agents
from agents import landmarks
from envs.landmark_flight import FAILURES, LandmarkFlight
from envs.landmark_settings import LandmarkSettings
from envs.worlds.seaside.landmarks import FIRST_LANDMARK
from perception.detection.boxes import Labels
from perception.localization.designs import ABLATION_STEPS, CLASSES, COURSE, DESIGNS
from perception.onnx_model import SHIPPED
from scenarios.harness.claims import Published
from scenarios.harness.detection import DetectionScenario, labels_of
from scenarios.harness.episode import Columns
from scenarios.harness.folders import write_json
from scenarios.harness.offline import Examiner
from scenarios.harness.records import Config, Run, System
from scenarios.harness.routes import record_site
from scenarios.harness.settings import with_model_settings
from scenarios.visual_localization import trial_views, trials
from scenarios.visual_localization.scores import HEADLINE, LocalizationScores
from scenarios.visual_localization.settings import Settings
from scenarios.visual_localization.training_views import training_views

if TYPE_CHECKING:
    from scenarios.harness.report import Report


def _flying(settings: Settings) -> tuple[float, float, float]:
    return settings.speed, settings.height_m, 1 / settings.control_hz


class VisualLocalization(DetectionScenario):
    name = "visual_localization"
    environment = "Skyloop/Landmarks-v0"
    settings, environment_settings = with_model_settings(Settings), LandmarkSettings
    columns = Columns(
        ("along_m", "offset_m"),
        ("forward", "right", "down", "yaw"),
        FAILURES,
        "offset_m",
        reports=("north_m", "east_m", "north_north", "north_east", "east_east"),
    )
    headline = HEADLINE
    published = (
        Published("AP50", "87.9%", "ap50"),
        Published("Error at 45°", "within 0.3 m", "error_m_45"),
        Published("Error at 90°", "0.22 m", "error_m_90"),
    )
    default_seeds = "0-3"
    quick_settings: ClassVar = {
        "views": 6,
        "hovers": 1,
        "curves": False,
        "seaside": {"length_m": 40.0},
    }
    sightless: ClassVar = {
        "oracle": lambda settings: landmarks.Oracle(*_flying(settings)),
        "blind": lambda settings: landmarks.Pilot(*_flying(settings)),
    }

    models: ClassVar = dict.fromkeys(("full", "best"), SHIPPED / "landmarks_full.onnx")
    classes, course, designs = CLASSES, COURSE, DESIGNS
    ablations: ClassVar = dict.fromkeys(
        ("faster_rcnn", "cascade", "pyramid", "full@0", "vgg16", "resnet101", "no_crelu"), "offline"
    )
    ablation_steps, data_version, data_size = ABLATION_STEPS, 1, (160, 40)

    def settings_of(self, config: Config) -> Any:
        settings = super().settings_of(config)
        return replace(settings, camera=settings.camera.as_on(config.backend))

    def controller(self, model: agents.Model, system: System, settings: Settings) -> agents.Agent:
        kind = landmarks.BestPilot if settings.filters(system) else landmarks.PaperPilot
        return kind(
            *_flying(settings),
            model,
            trials.calibrated(settings.camera).lens,
        )

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        settings = self.settings_of(run.config)
        examiner = Examiner(self.load_models(run.config), self.interpret)
        is_first = seed == run.config.seeds[0]
        with self.open_world(run, seed) as task:
            record_site(
                run,
                task.route,
                settings.conditions(seed),
                task.backend.capture(0, task.camera).image,
                folder,
            )
            write_json(
                folder / "landmarks.json", task.landmarks.astype(float).round(3).tolist(), indent=-1
            )
            trials.Trials(task, settings, seed, run.config.systems, examiner).run(folder, is_first)
        examiner.write(folder, is_first)
        found = trials.calibrated(settings.camera)
        focals = {
            "found": found.lens.matrix[0, 0].item(),
            "true": settings.camera.matrix[0, 0].item(),
        }
        write_json(
            folder / "calibration.json", focals | {"rms_px": found.rms_px, "views": len(found.used)}
        )

    def samples(
        self, task: LandmarkFlight, settings: Settings, seed: int
    ) -> Iterator[tuple[np.ndarray, Labels]]:
        rng = np.random.default_rng([seed, 2])
        frames = (
            trial_views.take_view(task, trial, rng)[1]
            for trial in trial_views.plan_trials(task, replace(settings, curves=False), rng)
        )
        return ((frame.image, labels_of(frame, FIRST_LANDMARK)) for frame in frames)

    def training_views(self, seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
        return training_views(seed, count)

    def scores(self, run: Run) -> LocalizationScores:
        return LocalizationScores(run)

    def report(self, run: Run) -> "Report":
        from scenarios.visual_localization.report import build_report  # workers need no Matplotlib

        return build_report(run)


SCENARIO = VisualLocalization()
