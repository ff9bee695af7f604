"""The camera in each world: colour, depth and masks, along the oracle's path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import agents
from benchmarks.engines import in_mujoco, in_pybullet
from benchmarks.opengl import OpenGLRenderer
from benchmarks.timing import Result, seconds
from envs.backend import Camera
from envs.sim.camera import photograph, view_from
from envs.sim.render.export import without_mipmaps
from envs.sim.render.renderer import Renderer
from envs.sim.render.scene import Geometry
from envs.sim.threads import spread_over
from envs.sim.world import World
from scenarios import SCENARIOS
from scenarios.harness.scenario import find_scenario
from scenarios.harness.workers import budget_threads, cores

SEEDS, POSES, BATCH, EVERY_S = range(2), 8, 64, 3.0
SIZES = ((64, 48), (320, 180), (1280, 720))
ENGINES = {"MuJoCo": in_mujoco, "PyBullet": in_pybullet}
TARGET, FOREST_TARGET = 5, 10


@dataclass(frozen=True)
class Shot:
    position: np.ndarray
    rotation: np.ndarray
    geometry: Geometry


def shots_in(name: str, seed: int) -> tuple[World, float, list[Shot]]:
    """A world, its scenario's field of view, and what the oracle's camera would take there."""
    scenario = find_scenario(name)
    settings = scenario.settings()
    oracle, shots = scenario.sightless["oracle"](settings), []
    with scenario.open_env(settings, observation="state") as env:
        observation, _ = env.reset(seed=seed)
        backend = env.get_wrapper_attr("task").backend
        agents.reset(oracle)
        for _ in range(POSES):
            for _ in range(int(EVERY_S * settings.control_hz)):
                observation = env.step(oracle(observation))[0]
            frame, moved = backend.capture(0, settings.camera), backend.seen_by(0)
            still = moved.instances._replace(pose=moved.instances.pose.copy())
            shots.append(Shot(frame.position, frame.rotation, moved._replace(instances=still)))
        world = backend.stage.world
        scene = replace(world.scene, models=backend.stage.models, geometry=shots[0].geometry)
    return replace(world, scene=scene), settings.camera.fov_deg, shots


def _times(world: World, camera: Camera, shots: list[Shot]) -> dict[str, float]:
    """Seconds a frame for each renderer, and the share of pixels whose depths agree."""
    size = camera.width, camera.height
    seen = [(view_from(world, camera, s.position, s.rotation), s.geometry) for s in shots]

    def shoot(shot: Shot) -> None:
        photograph(world, camera, shot.position, shot.rotation, geometry=shot.geometry, truth=True)

    found = {
        "single": seconds(lambda: list(map(shoot, shots))) / POSES,
        "batch": seconds(lambda: spread_over(shoot, shots * (BATCH // POSES)), 1) / BATCH,
    }
    with OpenGLRenderer(world.scene, size) as gl:
        found["OpenGL"] = seconds(lambda: [gl.render(*each)[0].size for each in seen], 2) / POSES
    with OpenGLRenderer(world.scene, size, mipmaps=False) as gl:
        plain = without_mipmaps(world.scene)
        ours = Renderer(plain).depths(seen[0][0], plain.geometry)[0]
        found["agreement"] = np.isclose(ours, 1 / gl.render(*seen[0])[1], rtol=0.005).mean()
    # The engines take seconds to load a view, so each is held against us on the first alone.
    usual = found["single"] / seconds(partial(shoot, shots[0]), 9)
    for name, engine in ENGINES.items():
        with engine(world.scene, seen[0][0]) as draw:
            found[name] = usual * seconds(draw, 2)
    return found


def measure() -> Iterator[Result]:
    budget_threads(cores())
    for name in SCENARIOS:
        worlds = [shots_in(name, seed) for seed in SEEDS]
        for size in SIZES:
            each = [
                _times(world, Camera(*size, fov_deg), shots) for world, fov_deg, shots in worlds
            ]
            mean = {key: float(np.mean([times[key] for times in each])) for key in each[0]}
            fastest, *others = sorted(("OpenGL", *ENGINES), key=lambda peer: mean[peer])
            target = FOREST_TARGET if (name, size) == ("forest_trail", SIZES[1]) else TARGET
            work = f"Camera, {name}, {size[0]}×{size[1]}"
            against = fastest, 1 / mean[fastest], target
            note = ", ".join(f"{peer} {1 / mean[peer]:,.1f}" for peer in others)
            note += f"; depths agree at {mean['agreement']:.1%}"
            yield Result(work, "frames/s", 1 / mean["single"], *against, note)
            yield Result(f"{work}, batch of {BATCH}", "frames/s", 1 / mean["batch"], *against)
