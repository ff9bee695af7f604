"""Plain-coloured solids to build props from. Heights count upwards here."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from envs.sim.render.mesh import Mesh, faces, join
from envs.sim.render.shapes import box, lump, triangulated, tubes
from envs.sim.world import WHITE, painted
from envs.worlds.paint import colour

TO_NED = np.array([1.0, 1.0, -1.0])


def any_colour(rng: Generator, muted_share: float = 0.5) -> np.ndarray:
    saturation = rng.uniform(0, 0.15) if rng.uniform() < muted_share else rng.uniform(0.25, 0.7)
    return colour(rng.uniform(0, 360), saturation, rng.uniform(0.14, 0.85))


def block(low: ArrayLike, high: ArrayLike, rgb: ArrayLike) -> Mesh:
    """Between two corners, each forward, right and up."""
    first, second = np.multiply(low, TO_NED), np.multiply(high, TO_NED)
    return painted(box(np.abs(second - first) / 2, WHITE).moved((first + second) / 2), rgb)


def limb(path: ArrayLike, radii: ArrayLike, rgb: ArrayLike, sides: int = 7) -> Mesh:
    """A closed tube through some points."""
    points = np.multiply(path, TO_NED)
    points = np.vstack([points[0], points, points[-1]])
    widths = np.pad(np.broadcast_to(radii, len(points) - 2).astype(float), 1)
    return painted(tubes(points[None], widths[None], sides, WHITE), rgb)


def blob(centre: ArrayLike, radii: ArrayLike, rgb: ArrayLike, rings: int = 5) -> Mesh:
    ball = lump(np.random.default_rng(0), radii, rings, WHITE, 0.0)
    return painted(ball.moved(np.multiply(centre, TO_NED)), rgb)


def loft(sections: ArrayLike, rgb: ArrayLike) -> Mesh:
    """A closed skin over (sections, corners, 3) outlines of a shape that is roughly convex."""
    rings = np.multiply(sections, TO_NED)
    caps = np.broadcast_to(rings[[0, -1]].mean(axis=1, keepdims=True), (2, *rings.shape[1:]))
    rings = np.concatenate([caps[:1], rings, caps[1:]])
    corners = triangulated(np.concatenate([rings, rings[:, :1]], axis=1))
    edges = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    is_inside_out = (edges * corners[:, 0]).sum() < 0  # by the sign of its volume
    corners = corners[np.abs(edges).sum(axis=1) > 1e-9]
    return painted(faces(corners[:, ::-1] if is_inside_out else corners, WHITE), rgb)


def assembled(rng: Generator, parts: Iterable[Mesh], wear: float = 0.06) -> Mesh:
    """One mesh, shaded so that its form shows under an overcast sky too."""
    mesh = join(parts)
    form = 0.72 - 0.26 * mesh.normal[:, 2] + 0.08 * mesh.normal[:, 0]
    return mesh.lit(form * rng.normal(1, wear, len(mesh)))
