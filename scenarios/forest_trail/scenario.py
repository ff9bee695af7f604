"""The experiment: who flies, in what environment, and what is recorded."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import agents
from agents import trail
from agents.trail_memory import TrailMemory
from envs.forest_settings import TrailSettings
from envs.sim.embedded import EmbeddedBackend
from envs.trail_flight import FAILURES
from envs.worlds.forest import build_forest
from perception.datasets import Source, Split
from perception.network import Network
from perception.trail.data import read_trail_set, write_group
from perception.trail.designs import COMPACT_STEPS, DESIGNS
from perception.trail.estimates import TURNS, Estimate
from perception.trail.model import SHIPPED_MODELS, TrailModel
from perception.training.job import Job
from scenarios.forest_trail import offline
from scenarios.forest_trail.drawing import with_estimate
from scenarios.forest_trail.scores import HEADLINE, TrailScores
from scenarios.forest_trail.settings import Settings
from scenarios.forest_trail.views import walk
from scenarios.harness.claims import Published
from scenarios.harness.episode import Columns
from scenarios.harness.offline import Examiner, ask
from scenarios.harness.records import Run, System
from scenarios.harness.routes import record_site
from scenarios.harness.scenario import Evaluation, Prediction, Scenario
from scenarios.harness.settings import with_model_settings

if TYPE_CHECKING:
    from scenarios.harness.report import Report


def _folder(data: Source) -> Path:
    if data.classes or data.ignore:
        raise ValueError(
            "a trail image's folder is its label, so --classes and --ignore do not apply"
        )
    return data.folder


class ForestTrail(Scenario):
    name = "forest_trail"
    environment = "Skyloop/ForestTrail-v0"
    settings, environment_settings = with_model_settings(Settings), TrailSettings
    columns = Columns(("along_m", "offset_m"), ("forward", "right", "yaw"), FAILURES, "offset_m")
    headline = HEADLINE
    published = (
        Published("Accuracy", "91.31%", "accuracy"),
        Published("Trails flown to the end", None, "success_rate"),
        Published("RMS deviation", None, "deviation_rms_m"),
    )
    quick_settings: ClassVar = {"views": 30, "forest": {"length_m": 40.0}}
    sightless: ClassVar = {"oracle": lambda _: trail.oracle, "blind": lambda _: trail.blind}

    models, designs = SHIPPED_MODELS, DESIGNS
    # The shipped 2CDNN had the same images and steps, so it and its columns are rows too.
    ablations: ClassVar = {
        **dict.fromkeys(("2cdnn", "dnn", "trailnet", "vgg16", "resnet18"), "ablation"),
        **dict.fromkeys(("edges", "equalised", "lab_edges", "early_fusion"), "offline"),
    }
    ablation_steps, data_version, data_size = COMPACT_STEPS, 1, (480, 150)

    def adapt(self, network: Network) -> agents.Model:
        return TrailModel(network)

    def controller(self, model: agents.Model, system: System, settings: Settings) -> agents.Agent:
        camera = settings.camera
        memory = TrailMemory(
            camera.fov_deg, camera.mount, 1 / settings.control_hz, settings.latency
        )
        return trail.Follower(model, memory, settings.yaw_gain, settings.slowing)

    def interpret(self, output: Any, image: np.ndarray) -> Estimate:
        return offline.read_turns(output, image)

    def samples(self, task: Any, settings: Settings, seed: int) -> Iterator[tuple[np.ndarray, int]]:
        views = walk(task.backend, task.route, settings, seed, settings.views, varied=False)
        return ((view.image, view.turn) for view in views)

    def mark(self, answers: Sequence[Estimate], truths: Sequence[int]) -> float:
        return float(np.equal([each.turns.argmax() for each in answers], truths).mean())

    def draw(self, agent: agents.Agent, observation: Any, settings: Settings) -> np.ndarray:
        estimate = getattr(agent, "estimate", None)
        return with_estimate(observation["image"], estimate) if estimate else observation["image"]

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        settings = self.settings_of(run.config)
        examiner = Examiner(self.load_models(run.config), offline.read_turns)
        with self.open_world(run, seed) as flight:
            start = flight.backend.capture(0, settings.camera).image
            site = record_site(run, flight.route, settings.conditions(seed), start, folder)
            if site.lacks != "route":
                views = walk(
                    flight.backend, flight.route, settings, seed, settings.views, varied=False
                )
                offline.record_views(views, examiner, run.config.systems, folder)
        examiner.write(folder, with_metadata=seed == run.config.seeds[0])

    def scores(self, run: Run) -> TrailScores:
        return TrailScores(run)

    def report(self, run: Run) -> "Report":
        from scenarios.forest_trail.report import build_report  # workers need no Matplotlib

        return build_report(run)

    def predict(self, model: agents.Model, image: np.ndarray) -> Prediction:
        estimate = ask(model, image, offline.read_turns)
        shares = dict(zip(TURNS, estimate.turns.tolist(), strict=True))
        answer: dict[str, Any] = {"label": estimate.label, "probabilities": shares}
        detail = f"{shares[estimate.label]:.0%}"
        if estimate.steering is not None:
            answer = {"label": estimate.label, "steering": estimate.steering}
            detail = f"{estimate.steering:+.2f}"
        if estimate.line is not None:
            answer = {"label": estimate.label, "line": estimate.line.tolist()}
            detail = "centre line at " + ", ".join(f"{(x + 1) / 2:.0%}" for x in estimate.line)
        return Prediction(answer, f"{estimate.label} ({detail})", with_estimate(image, estimate))

    def render_world(self, seed: int, images: int, folder: Path) -> None:
        # Seven is coprime to the cycles of stands and weathers, so every mix occurs in both suites.
        settings = TrailSettings(suite="hard" if seed % 7 < 3 else "standard")
        forest = build_forest(seed, settings.conditions(seed))
        backend = EmbeddedBackend(forest.world)
        write_group(folder, walk(backend, forest.route, settings, seed, images, varied=True))

    def train(
        self, name: str, job: Job, data: Source, out: Path, about: dict[str, Any]
    ) -> dict[str, Any]:
        from perception.training.trail import train

        return train(DESIGNS[name], job, read_trail_set(_folder(data)), out, about)

    def evaluate_folder(self, model: agents.Model, data: Source, split: Split | None) -> Evaluation:
        return offline.evaluate_folder(model, _folder(data), split)

    def evaluate_worlds(
        self, model: agents.Model, settings: Settings, seeds: Sequence[int]
    ) -> Evaluation:
        counts = np.zeros((len(seeds), 3, 3), int)
        for index, (seed, flight) in enumerate(self.tour(settings, seeds)):
            for image, turn in self.samples(flight, settings, seed):
                counts[index, turn, ask(model, image, self.interpret).turns.argmax()] += 1
        return offline.evaluation(counts, f"from {len(seeds)} worlds of the {settings.suite} suite")


SCENARIO = ForestTrail()
