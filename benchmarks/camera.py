"""The camera in the forest: colour, depth and masks."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bullet import BulletRenderer
from benchmarks.opengl import OpenGLRenderer
from benchmarks.timing import Result, seconds
from envs.backend import Camera
from envs.rotations import from_angles
from envs.sim.camera import photograph, view_from
from envs.sim.render.export import without_mipmaps
from envs.sim.render.renderer import Renderer
from envs.sim.threads import spread_over
from envs.worlds.forest import Conditions, build_forest

SEEDS, POSES = range(4), 16
SIZES = ((64, 48), (320, 180), (1280, 720))


def _measure(seed: int, camera: Camera) -> dict[str, float]:
    """Seconds a frame for each renderer, and the share of pixels whose depths agree."""
    forest = build_forest(seed, Conditions.drawn(seed, "standard"))
    world = forest.world
    route = forest.route
    size = (camera.width, camera.height)
    poses = [
        (route.point(along) - [0, 0, 1.5], from_angles(0, -0.17, float(route.heading(along))))
        for along in np.linspace(0, route.length_m, POSES)
    ]
    views = [view_from(world, camera, *pose) for pose in poses]

    def shoot(pose: tuple[np.ndarray, np.ndarray]) -> None:
        photograph(world, camera, *pose, truth=True)

    found = {
        "single": seconds(lambda: list(map(shoot, poses))) / POSES,
        "batch": seconds(lambda: spread_over(shoot, poses * 4)) / (4 * POSES),
    }
    with OpenGLRenderer(world.scene, size) as opengl:
        found["opengl"] = (
            seconds(lambda: [opengl.render(view)[0].size for view in views], 2) / POSES
        )
    with OpenGLRenderer(world.scene, size, mipmaps=False) as opengl:
        ours = Renderer(without_mipmaps(world.scene))
        agree = [
            np.isclose(ours.render(v).depth, opengl.render(v)[1], rtol=0.005).mean()
            for v in views[::4]
        ]
    if camera == Camera():
        bullet = BulletRenderer(world.scene)
        view = views[POSES // 2]
        bullet.load(view)
        found["bullet"] = seconds(lambda: bullet.render(view), 2)
    return found | {"agreement": float(np.mean(agree))}


def measure() -> Iterator[Result]:
    for width, height in SIZES:
        worlds = [_measure(seed, Camera(width, height)) for seed in SEEDS]
        mean = {key: float(np.mean([world[key] for world in worlds])) for key in worlds[0]}
        name = f"Camera, {width}×{height}"
        note = f"depths agree at {mean['agreement']:.1%} of pixels"
        peer = ("OpenGL on llvmpipe", 1 / mean["opengl"])
        yield Result(name, "frames/s", 1 / mean["single"], *peer, note)
        yield Result(f"{name}, batch of {4 * POSES}", "frames/s", 1 / mean["batch"], *peer)
        if "bullet" in mean:
            yield Result(name, "frames/s", 1 / mean["single"], "PyBullet", 1 / mean["bullet"])
