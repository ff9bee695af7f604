"""The experiment: who flies, in what environment, and what is recorded."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import agents
from agents import patrol
from envs.patrol_settings import PatrolSettings
from envs.team_sweep import FAILURES, TARGET_COLUMNS, TeamSweep
from perception.detection.boxes import Labels
from perception.detection.drawing import with_boxes
from perception.onnx_model import SHIPPED
from perception.patrol.designs import ABLATION_STEPS, CLASSES, COURSE, DESIGNS
from scenarios.harness.claims import Published
from scenarios.harness.detection import SHOWN_SCORE, DetectionScenario, lens_of
from scenarios.harness.episode import Columns
from scenarios.harness.folders import write_json
from scenarios.harness.offline import Examiner
from scenarios.harness.records import Run, System
from scenarios.harness.settings import with_model_settings
from scenarios.multi_drone_patrol import views
from scenarios.multi_drone_patrol.scores import HEADLINE, PatrolScores
from scenarios.multi_drone_patrol.settings import Settings
from scenarios.multi_drone_patrol.survey import Survey

if TYPE_CHECKING:
    from scenarios.harness.report import Report


class Patrol(DetectionScenario):
    name = "multi_drone_patrol"
    environment = "Skyloop/Patrol-v0"
    settings, environment_settings = with_model_settings(Settings), PatrolSettings
    columns = Columns(
        ("along_m", "offset_m"),
        ("forward", "right", "down", "yaw"),
        FAILURES,
        "offset_m",
        logs={"team": ("drone", "north_m", "east_m", "down_m"), "targets": TARGET_COLUMNS},
        reports=("north_m", "east_m", "class"),
    )
    default_seeds = "0-3"
    headline = HEADLINE
    published = (
        Published("Gain from fusion, ours in points", "12.83%", "fusion_gain"),
        Published("Fused mAP50", None, "map50_fused"),
    )
    success = "targets_found"
    quick_settings: ClassVar = {"views": 9, "curves": False, "district": {"length_m": 20.0}}
    sightless: ClassVar = {"oracle": lambda _: patrol.Oracle(), "blind": lambda _: patrol.sweep}

    models: ClassVar = dict.fromkeys(("improved", "best"), SHIPPED / "patrol_improved.onnx")
    classes, course, designs = CLASSES, COURSE, DESIGNS
    ablations: ClassVar = dict.fromkeys(
        ("improved@0", "retinanet", "yolov3", "faster_rcnn", "ssd"), "offline"
    )
    ablation_steps, data_version, data_size = ABLATION_STEPS, 1, (240, 36)

    def controller(self, model: agents.Model, system: System, settings: Settings) -> agents.Agent:
        lens = lens_of(settings.camera)
        if settings.tracks(system):
            return patrol.BestTeam(
                model, lens, settings.height_m, settings.pose_spread_m, settings.look_again
            )
        return patrol.PaperTeam(model, lens, settings.height_m, settings.features)

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        settings = self.settings_of(run.config)
        examiner = Examiner(self.load_models(run.config), self.interpret)
        with self.open_world(run, seed) as task:
            write_json(
                folder / "site.json",
                {
                    "origin": task.origin.tolist(),
                    "heading": task.heading,
                    "length_m": task.length_m,
                },
            )
            Survey(task, settings, seed, run.config.systems, examiner).run(
                folder, seed == run.config.seeds[0]
            )

    def samples(
        self, task: TeamSweep, settings: Settings, seed: int
    ) -> Iterator[tuple[np.ndarray, Any]]:
        rng = np.random.default_rng([seed, 2])
        for step in views.instants(task, settings)[1]:
            for view in views.look(task, settings, views.team_stations(settings), step, True, rng):
                yield view.shot.image, view.truth

    def training_views(self, seed: int, count: int) -> Iterator[tuple[np.ndarray, Labels]]:
        return views.training_views(seed, count)

    def draw(self, agent: agents.Agent, observation: Any, settings: Settings) -> np.ndarray:
        images = list(observation["image"])
        for drone, found in getattr(agent, "shown", {}).items():
            images[drone] = with_boxes(
                images[drone], found[found.confidence >= SHOWN_SCORE], CLASSES
            )
        return np.hstack(images)

    def scores(self, run: Run) -> PatrolScores:
        return PatrolScores(run)

    def report(self, run: Run) -> "Report":
        from scenarios.multi_drone_patrol.report import build_report  # workers need no Matplotlib

        return build_report(run)


SCENARIO = Patrol()
