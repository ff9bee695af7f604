import os

import cv2
import numpy as np
import pytest

from envs.backend import Camera
from envs.rotations import from_angles
from envs.sim import threads
from envs.sim.camera import photograph, view_from
from envs.sim.render.atlas import mip_levels
from envs.sim.render.export import without_mipmaps
from envs.sim.render.mesh import faces, join
from envs.sim.render.renderer import Renderer
from envs.sim.render.scene import Model
from envs.sim.stage import Stage
from envs.sim.world import WHITE, upright
from envs.worlds.forest import Conditions, build_forest
from tests.worlds import GRASS, panel, plain

LEVEL, DOWN = np.eye(3), from_angles(0, -np.pi / 2, 0)


def rays_of(camera, rotation):
    x, y = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    right, down, forward = np.linalg.inv(camera.matrix) @ [x.ravel(), y.ravel(), np.ones(x.size)]
    return np.column_stack([forward, right, down]) @ rotation.T


def ray_cast(placed, alpha, eye, rays):
    """The slow, obvious renderer: every ray against every face."""
    depth, owner = np.full(len(rays), np.inf), np.zeros(len(rays), int)
    for number, (mesh, pose) in enumerate(placed, 1):
        for corners, is_card in zip(
            mesh.corners @ pose[:, :3].T + pose[:, 3], mesh.is_card, strict=True
        ):
            u, v = corners[1:] - corners[0]
            system = np.stack(np.broadcast_arrays(rays, -u, -v), axis=-1)
            z, s, t = np.linalg.solve(system, corners[0] - eye).T
            hit = (z > 0.05) & (z < depth) & (s >= 0) & (t >= 0)
            if is_card:
                texels = (np.array([1 - t, s]) * 256).astype(int).clip(0, 255)
                hit &= (s <= 1) & (t <= 1) & (alpha[tuple(texels)] > 127)
            else:
                hit &= (s + t <= 1) & (np.cross(u, v) @ (corners[0] - eye) < 0)
            depth[hit], owner[hit] = z[hit], number
    return depth, owner


@pytest.mark.parametrize("seed", range(6))
def test_rasteriser_matches_a_ray_caster(seed):
    rng, placed = np.random.default_rng(seed), []
    holes = np.kron(rng.integers(0, 2, (4, 4)), np.full((64, 64), 255)).astype(np.uint8)

    def furnish(builder):
        cut_out = builder.texture(np.dstack([holes] * 4))
        for _ in range(25):
            solid = faces(rng.normal(0, 1, (5, 3, 3)), WHITE)
            mesh = join([solid, faces(rng.normal(0, 1, (6, 3, 3)), cut_out, is_card=True)])
            pose = upright(
                rng.normal([0, 0, -1000], 4, (1, 3)), rng.uniform(0, 6), rng.uniform(0.3, 1.5)
            )
            builder.place(Model("soup", 1, [(mesh, 1e4)]), pose)
            placed.append((mesh, pose[0].astype(float)))

    world = plain(furnish, sunlight=0)
    camera = Camera(width=61 + seed, height=47, fov_deg=50 + 15 * seed)
    eye, rotation = np.array([-2.0, 0, -1000]), from_angles(*rng.normal(0, 0.5, 3))
    picture = Renderer(without_mipmaps(world.scene)).render(view_from(world, camera, eye, rotation))
    depth, owner = ray_cast(placed, holes, eye, rays_of(camera, rotation))
    found, found_depth = (
        plane[:, : camera.width].ravel() for plane in (picture.instances, picture.depth)
    )
    found = np.where(found > len(placed), 0, found)  # the ground, far below
    assert (owner > 0).mean() > 0.2
    assert (found == owner).mean() > 0.995
    assert np.isclose(found_depth, depth, rtol=1e-3)[owner > 0].mean() > 0.995


@pytest.mark.parametrize("distortion", [(0, 0, 0, 0, 0), (-0.2, 0.05, 0.004, -0.003, 0)])
def test_points_land_where_opencv_projects_them(distortion):
    rng, camera = np.random.default_rng(1), Camera(640, 400, 80, distortion=distortion)
    eye, rotation = np.array([1.0, -2, -30]), from_angles(0.2, -0.3, 0.9)
    grid = [[1, right, down] for right in (-0.7, -0.3, 0.1, 0.65) for down in (-0.4, 0.05, 0.4)]
    points = eye + (grid * rng.uniform(4, 12, (12, 1))) @ rotation.T

    def furnish(builder):
        for point in points:
            size = np.linalg.norm(point - eye) * 0.025
            turned = rotation @ from_angles(0.4, 0, 0)  # aslant, so that pixels sample it evenly
            panel(builder, point, turned[:, 1] * size, turned[:, 2] * size)

    mask = photograph(plain(furnish, sunlight=0), camera, eye, rotation, truth=True).instances
    to_camera = rotation.T[[1, 2, 0]]
    expected, _ = cv2.projectPoints(
        points,
        cv2.Rodrigues(to_camera)[0],
        -to_camera @ eye,
        camera.matrix,
        np.array(distortion, float),
    )
    found = [np.argwhere(mask == number).mean(axis=0)[::-1] for number in range(1, 13)]
    # Distortion resamples the mask, which may move an edge by half a pixel.
    np.testing.assert_allclose(found, expected[:, 0], atol=0.5 if any(distortion) else 0.25)


def test_depth_is_planar_and_rough_ground_has_no_cracks():
    frame = photograph(plain(), Camera(), np.array([0.3, 0.2, -60.0]), DOWN, truth=True)
    np.testing.assert_allclose(frame.depth, 60, rtol=1e-5)
    hills = plain(z=np.random.default_rng(0).normal(0, 0.4, (65, 65)))
    camera = Camera(640, 360, 70)
    eye = np.array([0, 0, -20.0])
    rotation = from_angles(0.1, -1.1, 0.3)
    frame = photograph(hills, camera, eye, rotation, truth=True)
    assert (frame.classes == GRASS).all()
    points = eye + rays_of(camera, rotation) * frame.depth.reshape(-1, 1)
    np.testing.assert_allclose(hills.solids.terrain.below(points), points[:, 2], atol=2e-3)


def test_a_shadow_falls_where_the_sun_casts_it():
    world = plain(lambda b: panel(b, (0, 0, -10), (4, 0, 0), (0, 4, 0)), to_sun=(1, -0.5, -1))
    camera, eye = Camera(200, 200), np.array([-10.0, 5, -8])
    radiance = world.renderer.render(view_from(world, camera, eye, DOWN)).radiance[1]
    lit, shaded = (128 / 255) ** 2 * np.array([0.25 + 1 / 1.5, 0.25])
    np.testing.assert_allclose([radiance.max(), radiance.min()], [lit, shaded], rtol=0.03)
    dark = np.argwhere(radiance < (lit + shaded) / 2)
    np.testing.assert_allclose(dark.mean(axis=0), 99.5, atol=1.5)
    assert len(dark) == pytest.approx(50 * 50, rel=0.08)


def test_boxes_follow_a_moving_object_and_say_how_much_shows():
    def furnish(builder):
        panel(builder, (10, 0, -5), (0, 4, 0), (0, 0, 2), label=3)
        panel(builder, (5, 1, -5), (0, 2, 0), (0, 0, 4), label=4)

    stage, camera, eye = Stage(plain(furnish)), Camera(200, 100), np.array([0, 0, -5.0])

    def boxes():
        return photograph(
            stage.world, camera, eye, LEVEL, geometry=stage.geometry, boxes_of=[3]
        ).boxes

    half_hidden = boxes()
    assert (half_hidden.xyxy.tolist(), half_hidden.visible.tolist()) == ([[80, 40, 120, 60]], [0.5])
    stage.move(np.array([1]), upright(np.array([[10, -5, -5]])))
    assert (boxes().xyxy.tolist(), boxes().visible.tolist()) == ([[30, 40, 70, 60]], [1.0])
    assert stage.world.scene.geometry.instances.pose[0, 1, 3] == 0
    stage.move(np.array([1]), np.zeros((1, 3, 4)))
    assert len(boxes().instance) == 0


def test_foliage_keeps_its_cover_at_a_distance():
    leaves = np.zeros((256, 256, 4), np.uint8)
    for x, y in np.random.default_rng(0).integers(0, 256, (500, 2)):
        cv2.circle(leaves, (x, y), 3, (40, 200, 40, 255), -1)
    for level in mip_levels(leaves, cut_out=True)[4:]:
        shown = level[..., 3] > 127
        assert shown.mean() == pytest.approx((leaves[..., 3] > 0).mean(), rel=0.2)
        np.testing.assert_allclose(level[shown][:, :3].mean(axis=0), (40, 200, 40), atol=3)


@pytest.fixture(scope="module")
def forest():
    return build_forest(1_000_002, Conditions.drawn(1_000_002, "standard"))


def on_trail(forest, along):
    return forest.route.point(along) - [0, 0, 1.5], from_angles(
        0.05, -0.2, forest.route.heading(along)
    )


@pytest.mark.parametrize("size", [(320, 180), (333, 207)])
def test_threads_do_not_change_a_byte(forest, size, monkeypatch):
    for along in (0.0, 70.0, 150.0):
        frames = []
        for count in (1, 2, 5):
            monkeypatch.setattr(threads, "_count", count)
            frame = photograph(forest.world, Camera(*size), *on_trail(forest, along), truth=True)
            frames.append(
                [
                    plane.tobytes()
                    for plane in (frame.image, frame.depth, frame.classes, frame.instances)
                ]
            )
        assert frames[0] == frames[1] == frames[2]


def test_depth_agrees_with_opengl(forest):
    try:
        from benchmarks.opengl import OpenGLRenderer

        peer = OpenGLRenderer(forest.world.scene, (320, 180), mipmaps=False)
    except Exception:
        if os.environ.get("CI"):
            raise
        pytest.skip("needs moderngl and Mesa's EGL")
    ours = Renderer(without_mipmaps(forest.world.scene))
    for along in (10.0, 120.0):
        view = view_from(forest.world, Camera(), *on_trail(forest, along))
        theirs = peer.render(view, forest.world.scene.geometry)[1]
        assert np.isclose(ours.render(view).depth, theirs, rtol=0.005).mean() > 0.98


def test_the_camera_has_its_faults(forest):
    def shoot(turn_rate=None, seed=0, **faults):
        camera = Camera(**{"noise": 0.0} | faults)
        frame = photograph(
            forest.world, camera, *on_trail(forest, 30.0), seed=seed, turn_rate=turn_rate
        )
        return frame.image.astype(float)

    clean = shoot()
    assert (shoot(noise=0.03) - clean).std() == pytest.approx(0.03 * 255, rel=0.1)
    assert (shoot(noise=0.03, seed=1) != shoot(noise=0.03, seed=2)).mean() > 0.8
    assert shoot(exposure_ev=-1).mean() < 0.8 * clean.mean() < 0.7 * shoot(exposure_ev=1).mean()
    panning = shoot(np.array([0, 0, 2.0]), shutter_s=0.03)
    across, down = (
        np.abs(np.diff(panning, axis=a)).mean() / np.abs(np.diff(clean, axis=a)).mean()
        for a in (1, 0)
    )
    assert across < 0.5 < down
    with pytest.raises(ValueError, match="folds the corners"):
        shoot(distortion=(-0.9, 0, 0, 0, 0))
