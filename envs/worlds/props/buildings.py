"""Buildings: walls of repeating bays, under a flat or a pitched roof."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from envs.sim.render.mesh import Mesh, faces, join
from envs.sim.render.scene import Model
from envs.sim.render.shapes import triangulated
from envs.sim.world import TEXTURE_SIZE as SIZE
from envs.sim.world import WorldBuilder
from envs.worlds.noise import noise, ramp
from envs.worlds.paint import colour, opaque
from envs.worlds.props.parts import TO_NED, any_colour, assembled, block

STOREY_M, BAY_M = 3.0, 3.2
FOOTING_M = 3.0  # below the ground, for a slope
FAR_M = 3000.0


@dataclass(frozen=True)
class Style:
    wall: int  # textures
    roof: int
    is_pitched: bool


def _weathered(rng: Generator, rgb: np.ndarray, streaks: tuple[float, float]) -> np.ndarray:
    stains = ramp(noise(rng, (SIZE, SIZE), streaks, 5, 0.7), 0, 2) * rng.uniform(0.1, 0.35)
    return rgb * (1 - stains + 0.03 * noise(rng, (SIZE, SIZE), 4, 2))[..., None]


def facade(rng: Generator) -> np.ndarray:
    """Two bays by two storeys."""
    is_brick = rng.uniform() < 0.3
    base = colour(rng.uniform(20, 55), rng.uniform(0.02, 0.3), rng.uniform(0.55, 0.88))
    if is_brick:
        base = colour(rng.uniform(8, 25), rng.uniform(0.1, 0.55), rng.uniform(0.42, 0.6))
    image = _weathered(rng, base, (90, 25))
    if is_brick:
        image[::5] = image[::5] * 0.6 + 55
    half_width, height = int(rng.uniform(16, 40)), int(rng.uniform(42, 62))
    frame = any_colour(rng, 0.8).tolist()
    for left in (SIZE // 4, 3 * SIZE // 4):
        for top in (SIZE // 8, 5 * SIZE // 8):
            corners = (left - half_width, top), (left + half_width, top + height)
            glass = colour(210, rng.uniform(0.05, 0.35), rng.uniform(0.1, 0.4)).tolist()
            cv2.rectangle(image, *corners, glass, -1)
            cv2.rectangle(image, *corners, frame, 2)
            cv2.line(image, (left, top), (left, top + height), frame, 2)
    return opaque(image)


def roofing(rng: Generator, is_pitched: bool) -> np.ndarray:
    if not is_pitched:
        felt = colour(rng.uniform(0, 360), rng.uniform(0, 0.1), rng.uniform(0.3, 0.68))
        return opaque(_weathered(rng, felt, (80, 80)))
    tiles = (
        (14, 0.58, 0.58),
        (20, 0.35, 0.4),
        (215, 0.08, 0.32),
        (30, 0.05, 0.42),
        (210, 0.5, 0.55),
    )
    image = _weathered(
        rng, colour(*tiles[rng.integers(len(tiles))]) * rng.normal(1, 0.08), (90, 30)
    )
    image[:, ::8] *= 0.72
    image[::16] *= 0.82
    return opaque(image)


def draw_style(rng: Generator, builder: WorldBuilder, pitched_share: float) -> Style:
    is_pitched = bool(rng.uniform() < pitched_share)
    return Style(
        builder.texture(facade(rng)), builder.texture(roofing(rng, is_pitched)), is_pitched
    )


def walls(outline: np.ndarray, low_m: float, high_m: float, texture: int) -> Mesh:
    """Round (n, 2) corners that run clockwise from above."""
    ring = np.vstack([outline, outline[0]])
    bays = np.maximum(np.rint(np.hypot(*np.diff(ring, axis=0).T) / BAY_M), 1)
    across = np.append(0, bays.cumsum()) / 2
    rows = [
        np.column_stack(
            [ring, np.full(len(ring), -z), across, np.full(len(ring), 40 - z / STOREY_M / 2)]
        )
        for z in (high_m, low_m)
    ]
    corners = triangulated(np.array(rows))
    mesh = faces(corners[..., :3], texture, corners[..., 3:])
    return mesh.lit(0.66 + 0.1 * mesh.normal[:, 0])


def _roof_plane(points: list[list[list[float]]], texture: int) -> Mesh:
    corners = triangulated(np.array(points) * TO_NED)
    is_down = np.cross(corners[0, 1] - corners[0, 0], corners[0, 2] - corners[0, 0])[2] > 0
    corners = corners[:, ::-1] if is_down else corners
    return faces(corners, texture, corners[..., :2] / 6 + 20)


def house(rng: Generator, size: np.ndarray, style: Style) -> Mesh:
    """`size` is its length to the north, its width, and the height of its walls."""
    x, y, top = size[0] / 2, size[1] / 2, size[2]
    shell = walls(np.array([[x, -y], [x, y], [-x, y], [-x, -y]]), -FOOTING_M, top, style.wall)
    trim = any_colour(rng, 1) * 0.5 + 70
    parts = [block([x, -0.5, 0], [x + 0.05, 0.5, 2.1], any_colour(rng) * 0.6)]
    if style.is_pitched:
        ridge = top + y * rng.uniform(0.4, 0.75)
        slopes = [
            [[[end, 0, ridge] for end in (-x - 0.4, x + 0.4)],
             [[end, side * (y + 0.4), top - 0.15] for end in (-x - 0.4, x + 0.4)]]
            for side in (-1, 1)
        ]  # fmt: skip
        gables = np.array(
            [[[e * x, e * y, -top], [e * x, -e * y, -top], [e * x, 0, -ridge]] for e in (-1, 1)]
        )
        plain = [[0, 0.01], [0.5, 0.01], [0.25, 0.1]]  # above the windows
        roof = [
            *(_roof_plane(each, style.roof) for each in slopes),
            faces(gables[:, ::-1], style.wall, plain, 0.66),
        ]
        parts.append(block([x / 2, 0.3, top], [x / 2 + 0.6, 0.9, ridge + 0.5], trim))
    else:
        roof = [_roof_plane([[[a, b, top] for a in (-x, x)] for b in (-y, y)], style.roof)]
        for side in (-1, 1):
            parts.append(block([side * x - 0.2, -y, top], [side * x + 0.2, y, top + 0.5], trim))
            parts.append(block([-x, side * y - 0.2, top], [x, side * y + 0.2, top + 0.5], trim))
        for _ in range(int(x * y / 22) + 1):  # vents and tanks, which from above pass for vehicles
            corner = np.append(rng.uniform(-0.7, 0.5, 2) * [x, y], top)
            parts.append(
                block(corner, corner + rng.uniform(0.7, [3, 2, 1.6]), any_colour(rng, 0.9))
            )
    return join([shell, *roof, assembled(rng, parts)])


def solid_house(name: str, label: int, mesh: Mesh, size: np.ndarray) -> Model:
    """Upright capsules in a row fill most of it."""
    radius = size[:2].min() / 2
    spare = size[:2] / 2 - radius
    feet = np.linspace(-spare, spare, int(spare.max() / radius) + 2)
    rest = np.array([[0], [-max(size[2] - radius, 0)]])
    capsules = [np.append(np.hstack([[foot, foot], rest]), radius) for foot in feet]
    return Model(name, label, [(mesh, FAR_M)], np.array(capsules))
