"""Set faces up for drawing, eight at a time.

Every quantity becomes a plane over the image, found in homogeneous coordinates, so that nothing
needs clipping.
"""

import numpy as np

from envs.sim.jit import inlined
from envs.sim.lanes import (
    WIDTH,
    Lanes,
    absolute,
    floor,
    load,
    mask_bits,
    maximum,
    minimum,
    spread,
    store,
    to_float,
    to_int,
    where,
)
from envs.sim.render import mesh
from envs.sim.render.atlas import fit_level, level_start
from envs.sim.render.canvas import (
    BOTTOM,
    EDGES,
    HUGE,
    LEFT,
    LEVEL,
    NEARNESS,
    OWNER,
    RIGHT,
    SIDES,
    SKY_BITS,
    SKY_STEPS,
    START,
    SUN_BITS,
    SUN_STEPS,
    TEXEL_U,
    TOP,
    Band,
    Canvas,
)
from envs.sim.render.scene import Geometry
from envs.sim.render.view import NEAR_M, View
from envs.sim.vectors import (
    Vector,
    add,
    clamp,
    cross,
    dot,
    exponent,
    move,
    scale,
    subtract,
    turn,
)

OVERLAP_PX = 0.004  # faces grow by this, so that rounding opens no crack between neighbours


@inlined
def field(groups: np.ndarray, group: int, index: int) -> Lanes:
    return load(groups, (group * mesh.FIELDS + index) * WIDTH)


@inlined
def vector_field(groups: np.ndarray, group: int, index: int) -> Vector:
    x = field(groups, group, index)
    return x, field(groups, group, index + 1), field(groups, group, index + 2)


@inlined
def put(planes: np.ndarray, index: int, values: Vector) -> None:
    store(planes, index * WIDTH, values[0])
    store(planes, (index + 1) * WIDTH, values[1])
    store(planes, (index + 2) * WIDTH, values[2])


@inlined
def pixel_range(point: Vector, axis: int, size: int) -> tuple[Lanes, Lanes]:
    """The pixels that a corner may reach along one axis: all of them, from behind the camera."""
    at = point[axis] / point[2] + (size - 1) / 2
    ahead = point[2] > NEAR_M
    return where(ahead, at, -HUGE), where(ahead, at, HUGE)


@inlined
def covered(low: Lanes, high: Lanes, first: int, last: int) -> tuple[Lanes, Lanes]:
    """The whole pixels from `low` to `high` that lie within `first` to `last`."""
    start = clamp(0.0 - floor(OVERLAP_PX - low), first, last + 1)
    return to_int(start), to_int(clamp(floor(high + OVERLAP_PX), first - 1, last))


@inlined
def extent(
    corners: tuple[Vector, Vector, Vector, Vector], axis: int, size: int, first: int, last: int
) -> tuple[Lanes, Lanes]:
    low, high = spread(HUGE), spread(-HUGE)
    before = after = low > high
    for corner in corners:
        corner_low, corner_high = pixel_range(corner, axis, size)
        low = minimum(low, corner_low)
        high = maximum(high, corner_high)
        before = before & (corner[axis] < corner[2] * (-size / 2))
        after = after & (corner[axis] > corner[2] * (size / 2))
    return covered(where(before | after, HUGE, low), high, first, last)


@inlined
def edge(plane: Vector) -> Vector:
    """Where `plane` ≥ 0, as a line that bounds y: from above if its cap is negative."""
    a, b, c = plane
    flattest = absolute(a) * 1e-5 + 1e-25
    b = where(absolute(b) < flattest, flattest, b)
    per_b = -1.0 / b
    grown = c + (absolute(a) + absolute(b)) * OVERLAP_PX
    return a * per_b, grown * per_b, where(b > 0.0, HUGE, -HUGE)


@inlined
def set_up_surface(
    geometry: Geometry,
    canvas: Canvas,
    group: int,
    planes: tuple[Vector, Vector, Vector],
    area_px: Lanes,
) -> None:
    """Choose each face's mip level, and turn its texture coordinates into planes."""
    groups, atlas = geometry.models.groups, geometry.atlas
    nearness, along_u, along_v = planes
    level = fit_level(atlas, exponent(area_px / field(groups, group, mesh.UV_AREA) * 1.5) >> 1)
    side = to_float(1 << level)
    for axis in range(2):
        plane = add(
            scale(nearness, field(groups, group, mesh.UV_ORIGIN + axis)),
            add(
                scale(along_u, field(groups, group, mesh.UV_U + axis)),
                scale(along_v, field(groups, group, mesh.UV_V + axis)),
            ),
        )
        put(canvas.planes, TEXEL_U + 3 * axis, scale(plane, side))
    chain = to_int(field(groups, group, mesh.TEXTURE)) * atlas.texels.shape[1]
    store(canvas.wholes, START * WIDTH, chain + level_start(level))
    store(canvas.wholes, LEVEL * WIDTH, level)


@inlined
def set_up_light(
    geometry: Geometry, canvas: Canvas, group: int, instance: int, sun: Vector
) -> None:
    groups = geometry.models.groups
    facing = dot(vector_field(groups, group, mesh.NORMAL), sun)
    is_card = field(groups, group, mesh.IS_CARD) > 0.0
    sunlight = clamp(where(is_card, absolute(facing) * 0.55 + 0.35, facing), 0.0, 1.0)
    skylight = field(groups, group, mesh.AMBIENT) * geometry.instances.ambient[instance]
    owner = (to_int(sunlight * SUN_STEPS) << SKY_BITS) | to_int(skylight * SKY_STEPS + 0.5)
    store(canvas.wholes, OWNER * WIDTH, owner | ((instance + 1) << (SUN_BITS + SKY_BITS)))


@inlined
def set_up_faces(geometry: Geometry, view: View, canvas: Canvas, band: Band, group: int) -> int:
    """Prepare a group of faces. Returns a bit for each that may cover a pixel of the band."""
    groups = geometry.models.groups
    origin = move(canvas.to_image, vector_field(groups, group, mesh.ORIGIN))
    u = turn(canvas.to_image, vector_field(groups, group, mesh.EDGE_U))
    v = turn(canvas.to_image, vector_field(groups, group, mesh.EDGE_V))
    card = field(groups, group, mesh.IS_CARD)
    first_s, first_t, _ = vector_field(groups, group, mesh.LIMITS)
    last_s, last_t, _ = vector_field(groups, group, mesh.LIMITS + 3)
    first = subtract(origin, add(scale(u, first_s), scale(v, first_t)))
    across = scale(u, first_s + last_s)
    third = add(first, scale(v, first_t + last_t))
    corners = first, add(first, across), third, add(third, scale(across, card))
    left, right = extent(corners, 0, view.width, band.left, band.right)
    top, bottom = extent(corners, 1, view.height, 0, view.height - 1)
    normal = cross(u, v)
    volume = dot(origin, normal)
    furthest = maximum(maximum(first[2], corners[1][2]), maximum(third[2], corners[3][2]))
    faces_us = (volume < 0.0) | (volume * card > 0.0)
    shown = mask_bits(faces_us & (left <= right) & (top <= bottom) & (furthest > NEAR_M))
    if shown == 0:
        return 0

    store(canvas.wholes, LEFT * WIDTH, left)
    store(canvas.wholes, RIGHT * WIDTH, right)
    store(canvas.wholes, TOP * WIDTH, top)
    store(canvas.wholes, BOTTOM * WIDTH, bottom)
    per_volume = 1.0 / volume
    nearness = scale(normal, per_volume)
    along_u = scale(cross(v, origin), per_volume)
    along_v = scale(cross(origin, u), per_volume)
    put(canvas.planes, NEARNESS, nearness)
    for side in range(SIDES):
        towards = add(
            scale(along_u, mesh.DIRECTIONS[side, 0]), scale(along_v, mesh.DIRECTIONS[side, 1])
        )
        limit = scale(nearness, field(groups, group, mesh.LIMITS + side))
        put(canvas.planes, EDGES + 3 * side, edge(subtract(limit, towards)))
    depth = maximum(origin[2] + (u[2] + v[2]) * 0.4, NEAR_M)
    area_px = maximum(absolute(volume) / (depth * depth * depth), 1.0)
    set_up_surface(geometry, canvas, group, (nearness, along_u, along_v), area_px)
    return int(shown)
