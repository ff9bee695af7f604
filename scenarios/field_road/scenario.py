"""The experiment: who drives, in what environment, and what is recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import agents
from agents import road
from envs.field_settings import CARRIER, RoadSettings
from envs.road_drive import FAILURES, RoadDrive
from envs.sim.embedded import EmbeddedBackend
from envs.worlds.field import build_field
from perception.datasets import Source, Split
from perception.images import unstretched
from perception.network import Network
from perception.onnx_model import SHIPPED
from perception.segmentation import threshold
from perception.segmentation.classes import CLASSES, PALETTE
from perception.segmentation.data import read_mask_set, write_group
from perception.segmentation.designs import ABLATION_STEPS, DESIGNS
from perception.segmentation.line import edge_line
from perception.segmentation.model import Segmenter
from perception.segmentation.scores import count_pixels, mean_iou
from perception.training.job import Job
from scenarios.field_road import drawing, offline
from scenarios.field_road.scores import HEADLINE, RoadScores
from scenarios.field_road.settings import Settings
from scenarios.field_road.views import ride
from scenarios.harness.claims import Published
from scenarios.harness.episode import Columns
from scenarios.harness.folders import write_json
from scenarios.harness.offline import Examiner, ask
from scenarios.harness.records import Run, System
from scenarios.harness.routes import record_site
from scenarios.harness.scenario import Evaluation, Prediction, Scenario
from scenarios.harness.settings import with_model_settings

if TYPE_CHECKING:
    from scenarios.harness.report import Report

PICTURED_WORLDS = 6
BEST_PATIENCE_S = 0.3


def _views(drive: RoadDrive, settings: Settings, seed: int, backend: Any = None) -> Any:
    return ride(
        backend or drive.backend,
        drive.route,
        drive.actors,
        settings,
        seed,
        settings.views,
        varied=False,
    )


class FieldRoad(Scenario):
    name = "field_road"
    environment = "Skyloop/FieldRoad-v0"
    settings, environment_settings = with_model_settings(Settings), RoadSettings
    columns = Columns(
        ("along_m", "offset_m", "speed_mps", "clear_m", "wheel_off", "walker_hit"),
        ("speed", "steering"),
        FAILURES,
        "offset_m",
    )
    default_seeds = "0-5"
    headline = HEADLINE
    published = (
        Published("MIoU", "74.2%", "miou"),
        Published("Pixel accuracy", "88.5%", "pixel_accuracy"),
        Published("Line error, at most", "3.61%", "line_error_max"),
    )
    quick_settings: ClassVar = {"views": 8, "field": {"length_m": 20.0}}
    airsim_mode = "Car"
    sightless: ClassVar = {"oracle": lambda _: road.oracle, "blind": lambda _: road.blind}

    models: ClassVar = {
        "large": SHIPPED / "field_large.onnx",
        "best": SHIPPED / "field_best.onnx",
        "threshold": Path(threshold.__file__),
    }
    designs = DESIGNS
    ablations: ClassVar = dict.fromkeys(("fcn8s", "front_end", "basic", "large@0"), "offline")
    ablation_steps, data_version, data_size = ABLATION_STEPS, 1, (360, 40)

    def load_model(self, source: str, settings: Settings) -> agents.Model:
        return (
            threshold.colour_threshold
            if source == "threshold"
            else super().load_model(source, settings)
        )

    def adapt(self, network: Network) -> agents.Model:
        return Segmenter(network)

    def controller(self, model: agents.Model, system: System, settings: Settings) -> agents.Agent:
        driver = road.Driver(
            model, settings.ground_camera, settings.camera.position[0], settings.speed
        )
        if settings.line_finder(system) is not edge_line:
            return driver
        patience = round(BEST_PATIENCE_S * settings.control_hz)
        return replace(driver, find_line=edge_line, aim_m=road.BEST_AIM_M, patience=patience)

    def interpret(self, output: Any, image: np.ndarray) -> np.ndarray:
        return offline.read_mask(output, image)

    def samples(
        self, task: RoadDrive, settings: Settings, seed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((view.image, view.mask) for view in _views(task, settings, seed))

    def mark(self, answers: Sequence[np.ndarray], truths: Sequence[np.ndarray]) -> float:
        return float(mean_iou(np.sum(list(map(count_pixels, truths, answers)), axis=0)))

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        settings, seeds = self.settings_of(run.config), run.config.seeds
        examiner = Examiner(self.load_models(run.config), offline.read_mask)
        marking = offline.Marking(examiner, run.config.systems, settings)
        conditions = settings.conditions(seed)
        pixels = {}
        with self.open_world(run, seed) as drive:
            start = unstretched(
                drive.backend.capture(0, settings.camera).image, settings.camera.stretch
            )
            if record_site(run, drive.route, conditions, start, folder).lacks != "route":
                pixels["seen"] = marking.count(
                    _views(drive, settings, seed), folder, seed in seeds[:PICTURED_WORLDS]
                )
            if (
                run.is_seeded and conditions.cloud < 0.9
            ):  # the same poses, with the shadows switched
                world = drive.backend.stage.world
                other = replace(
                    world, scene=replace(world.scene, has_shadows=not conditions.shadows)
                )
                switched = marking.count(
                    _views(drive, settings, seed, EmbeddedBackend(other, design=CARRIER))
                )
                names = ("shadowed", "clear") if conditions.shadows else ("clear", "shadowed")
                pixels |= dict(zip(names, (pixels["seen"], switched), strict=True))
        write_json(folder / "pixels.json", pixels, indent=-1)
        examiner.write(folder, with_metadata=seed == seeds[0])

    def scores(self, run: Run) -> RoadScores:
        return RoadScores(run)

    def report(self, run: Run) -> "Report":
        from scenarios.field_road.report import build_report  # workers need no Matplotlib

        return build_report(run)

    def predict(self, model: agents.Model, image: np.ndarray) -> Prediction:
        mask = ask(model, image, offline.read_mask)
        shares = dict(
            zip(
                CLASSES,
                (np.bincount(mask.ravel(), minlength=256) / mask.size).tolist(),
                strict=False,
            )
        )
        largest = sorted(shares, key=lambda name: -shares[name])
        words = ", ".join(f"{name} {shares[name]:.0%}" for name in largest if shares[name] >= 0.005)
        return Prediction({"shares": shares}, words, PALETTE[mask])

    def draw(self, agent: agents.Agent, observation: Any, settings: Settings) -> np.ndarray:
        image = observation["image"]
        if isinstance(agent, road.Driver) and agent.mask is not None:
            image = drawing.with_line(drawing.tinted(image, agent.mask), agent.line, agent.camera)
        return unstretched(image, settings.camera.stretch)

    def render_world(self, seed: int, images: int, folder: Path) -> None:
        # Seven is coprime to the cycles of roads and troubles, so every mix occurs in both suites.
        suite: Any = "hard" if seed % 7 < 2 else "standard"
        settings = RoadSettings(suite=suite, field={"shadows": seed % 11 > 0})
        field = build_field(seed, settings.conditions(seed))
        backend = EmbeddedBackend(field.world, design=CARRIER)
        views = ride(backend, field.route, field.actors, settings, seed, images, varied=True)
        write_group(folder, ((view.image, view.mask) for view in views if view.mask is not None))

    def train(
        self, name: str, job: Job, data: Source, out: Path, about: dict[str, Any]
    ) -> dict[str, Any]:
        from perception.training.segmentation import train

        return train(DESIGNS[name], job, read_mask_set(data), out, about)

    def evaluate_folder(self, model: agents.Model, data: Source, split: Split | None) -> Evaluation:
        return offline.evaluate_folder(model, data, split)

    def evaluate_worlds(
        self, model: agents.Model, settings: Settings, seeds: Sequence[int]
    ) -> Evaluation:
        counts = [
            sum(
                count_pixels(mask, ask(model, image, self.interpret))
                for image, mask in self.samples(drive, settings, seed)
            )
            for seed, drive in self.tour(settings, seeds)
        ]
        where = f"from {len(seeds)} worlds of the {settings.suite} suite"
        return offline.evaluation(np.array(counts), len(seeds) * settings.views, where)


SCENARIO = FieldRoad()
