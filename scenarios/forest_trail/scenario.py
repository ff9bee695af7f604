"""The experiment: who flies, in what environment, and what is recorded."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium
import msgspec
import numpy as np

import agents
from agents import trail
from agents.loading import load_object
from agents.trail_memory import TrailMemory
from envs.forest_trail import ForestTrailEnv
from envs.scene_file import read_scene
from envs.trail_flight import FAILURES
from perception.images import encode_image
from perception.trail.designs import DESIGNS
from perception.trail.estimates import TURNS
from perception.trail.model import SHIPPED_MODELS, OnnxTrailModel
from perception.training.recipe import Profile
from scenarios.forest_trail import dataset, offline, training
from scenarios.forest_trail.offline import REFERENCES
from scenarios.forest_trail.scores import Site
from scenarios.forest_trail.settings import Settings
from scenarios.forest_trail.views import walk
from scenarios.harness.episode import Columns
from scenarios.harness.folders import write_json
from scenarios.harness.records import Config, Run, System, write_csv
from scenarios.harness.scenario import Scenario
from scenarios.harness.tables import Table

if TYPE_CHECKING:
    from scenarios.harness.report import Report

ROUTE_COLUMNS = ("along_m", "north_m", "east_m", "down_m", "width_m")
SIGHTLESS = {"oracle": trail.oracle, "blind": trail.blind}  # nothing is rendered for these


def _settings(config: Config) -> Settings:
    return msgspec.convert(config.settings, Settings)


def _arguments(run: Run) -> dict[str, Any]:
    where = {"backend": run.address, "scene": run.scene_file}
    return _settings(run.config).for_environment() | where


class ForestTrail(Scenario):
    name = "forest_trail"
    environment = "Skyloop/ForestTrail-v0"
    settings = Settings
    columns = Columns(("along_m", "offset_m"), ("forward", "right", "yaw"), FAILURES)
    default_seeds, scene_seeds, quick_seeds = "0-7", "0-2", "0-1"
    quick_settings: ClassVar = {"views": 30, "forest": {"length_m": 40.0}}
    models = SHIPPED_MODELS

    def load_model(self, source: str) -> agents.Model:
        if source.lower().endswith(".onnx"):
            return OnnxTrailModel(Path(source))
        if source in DESIGNS:
            return OnnxTrailModel(SHIPPED_MODELS.get(source) or training.ablation_path(source))
        return load_object(source)

    def load_agent(self, system: System, config: Config) -> agents.Agent:
        if system.kind == "agent":
            return SIGHTLESS.get(system.source) or load_object(system.source)
        settings = _settings(config)
        camera = settings.camera
        period_s = 1 / settings.control_hz
        memory = TrailMemory(camera.fov_deg, camera.mount, period_s, settings.latency)
        return trail.Follower(
            self.load_model(system.source), memory, settings.yaw_gain, settings.slowing
        )

    def make_env(self, system: System, run: Run) -> gymnasium.Env[Any, Any]:
        return gymnasium.make(
            self.environment,
            render_mode="rgb_array",
            observation="state" if system.source in SIGHTLESS else "camera",
            interventions=True,
            disable_env_checker=True,
            **_arguments(run),
        )

    def warm_up(self, run: Run) -> None:
        with ForestTrailEnv(**_arguments(run)) as env:
            env.reset(seed=run.config.seeds[0])
            env.step(np.zeros(3))

    def survey(self, run: Run, seed: int, folder: Path) -> None:
        config, settings = run.config, _settings(run.config)
        models = {s.key: self.load_model(s.source) for s in config.systems if s.kind == "model"}
        is_seeded = config.backend == "embedded" and not run.scene_file
        has_route = is_seeded or bool(run.scene_file and read_scene(run.scene_file).route)
        with ForestTrailEnv(observation="state", **_arguments(run)) as env:
            env.reset(seed=seed)
            backend, route = env.flight.backend, env.flight.route
            start = backend.capture(0, settings.camera).image
            (folder / "view.jpg").write_bytes(encode_image(start))
            if has_route:
                readers: dict[str, offline.Reader] = {
                    key: partial(offline.ask_about, model) for key, model in models.items()
                }
                readers |= {
                    s.key: REFERENCES[s.source] for s in config.systems if s.source in REFERENCES
                }
                views = walk(backend, route, settings, seed, settings.views, varied=False)
                offline.record_views(views, readers, folder)
        along = np.linspace(0, route.length_m, int(route.length_m) + 1)
        line = np.column_stack([along, route.point(along), route.width_at(along)]).round(3)
        write_csv(folder / "route.csv", ROUTE_COLUMNS, line.tolist())
        lacks = "route" if not has_route else "width" if np.isinf(route.width[0]) else None
        conditions = settings.conditions(seed) if is_seeded else None
        write_json(folder / "site.json", Site(route.length_m, conditions, lacks))
        if seed == config.seeds[0]:
            about = {k: m.network.about for k, m in models.items() if isinstance(m, OnnxTrailModel)}
            write_json(folder / "models.json", about)

    def ablations(self, workers: int | None) -> Sequence[System]:
        return training.ablation_systems(workers)

    def report(self, run: Run) -> "Report":
        from scenarios.forest_trail.report import build_report  # workers need no Matplotlib

        return build_report(run)

    def predict(self, model: agents.Model, image: np.ndarray) -> tuple[dict[str, Any], str]:
        estimate = offline.ask(model, image)
        shares = dict(zip(TURNS, estimate.turns.tolist(), strict=True))
        answer: dict[str, Any] = {"label": estimate.label, "probabilities": shares}
        detail = f"{shares[estimate.label]:.0%}"
        if estimate.steering is not None:
            answer = {"label": estimate.label, "steering": estimate.steering}
            detail = f"{estimate.steering:+.2f}"
        if estimate.line is not None:
            answer = {"label": estimate.label, "line": estimate.line.tolist()}
            detail = "centre line at " + ", ".join(f"{(x + 1) / 2:.0%}" for x in estimate.line)
        return answer, f"{estimate.label} ({detail})"

    def dataset(
        self, out: Path, worlds: int | None, images: int | None, workers: int | None
    ) -> None:
        dataset.render_dataset(
            out, worlds or dataset.WORLDS, images or dataset.IMAGES_PER_WORLD, workers
        )

    def train(
        self,
        model: str,
        data: Path | None,
        out: Path,
        profile: Profile,
        steps: int | None,
        seed: int,
    ) -> dict[str, Any]:
        return training.train(model, data, out, profile, steps, seed)

    def evaluate_folder(
        self, model: agents.Model, data: Path, split: Any
    ) -> tuple[dict[str, Any], Table]:
        return offline.evaluate_folder(model, data, split)

    def evaluate_worlds(
        self, model: agents.Model, settings: Settings, seeds: Sequence[int]
    ) -> tuple[dict[str, Any], Table]:
        return offline.evaluate_worlds(model, settings, seeds)


SCENARIO = ForestTrail()
