"""Draw faces into a visibility buffer: for each pixel, the nearest face's depth, texel and owner.

Faces are set up eight at a time and filled in strips eight pixels wide. Every quantity is a plane
over the image, found in homogeneous coordinates, so nothing is clipped. A pixel's value depends
on its own coordinates alone, which keeps the result the same however columns are shared out.
"""

from typing import NamedTuple

import numpy as np

from envs.sim.jit import inlined, kernel
from envs.sim.lanes import (
    WIDTH,
    Lanes,
    absolute,
    floor,
    gather,
    greatest,
    least,
    load,
    lowest_bit,
    mask_bits,
    maximum,
    minimum,
    ramp,
    spread,
    store,
    to_float,
    to_int,
    where,
)
from envs.sim.render import mesh
from envs.sim.render.atlas import Atlas, fit_level, level_start, texel_index
from envs.sim.render.scene import Geometry
from envs.sim.render.view import NEAR_M, View
from envs.sim.vectors import (
    Vector,
    add,
    clamp,
    column,
    cross,
    dot,
    exponent,
    length,
    move,
    row,
    scale,
    subtract,
    turn,
)

# Rows of the set-up faces. An edge is a slope, an intercept and a cap; a plane is three numbers.
SIDES = len(mesh.DIRECTIONS)
NEARNESS = 0
TEXEL_U = 3
TEXEL_V = 6
EDGES = 9
PLANE_ROWS = 9 + 3 * SIDES
LEFT, RIGHT, TOP, BOTTOM, START, LEVEL, OWNER, WHOLE_ROWS = range(8)

# An owner is the instance's number, then the face's share of sunlight and of skylight.
SUN_BITS, SKY_BITS = 6, 5
SUN_STEPS, SKY_STEPS = 2**SUN_BITS - 1, 2**SKY_BITS - 1

OVERLAP_PX = 0.004  # faces grow by this, so that rounding opens no crack between neighbours
HUGE = 1e30


class Canvas(NamedTuple):
    """One thread's buffers. Rows have WIDTH to spare, so that a strip may start on any pixel."""

    nearness: np.ndarray  # (height, stride), float32: 1 / planar depth, 0 for the sky
    texel: np.ndarray  # (height, stride), int32
    owner: np.ndarray  # (height, stride), int32
    to_image: np.ndarray  # (3, 4), of the instance in hand
    planes: np.ndarray  # (PLANE_ROWS, WIDTH), float32, of the faces in hand
    wholes: np.ndarray  # (WHOLE_ROWS, WIDTH), int32


class Band(NamedTuple):
    """The columns that one thread draws. Upright bands share the busy horizon evenly."""

    left: int  # a multiple of WIDTH
    right: int  # inclusive


def padded(width: int) -> int:
    return -(-width // WIDTH) * WIDTH


def make_canvas(width: int, height: int) -> Canvas:
    shape = (height, padded(width) + WIDTH)
    return Canvas(
        np.zeros(shape, np.float32),
        np.zeros(shape, np.int32),
        np.zeros(shape, np.int32),
        np.empty((3, 4), np.float32),
        np.empty((PLANE_ROWS, WIDTH), np.float32),
        np.empty((WHOLE_ROWS, WIDTH), np.int32),
    )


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


@inlined
def plane_at(planes: np.ndarray, index: int, face: int, x: Lanes) -> tuple[Lanes, Lanes]:
    """A plane down a strip: its values at y = 0, and its slope."""
    return x * planes[index, face] + planes[index + 2, face], spread(planes[index + 1, face])


@inlined
def fill_face(atlas: Atlas, view: View, canvas: Canvas, face: int) -> None:
    planes, wholes = canvas.planes, canvas.wholes
    mid_x, mid_y = np.float32((view.width - 1) / 2), np.float32((view.height - 1) / 2)
    start = wholes[START, face]
    level = spread(wholes[LEVEL, face])
    owner = wholes[OWNER, face]
    stride = canvas.nearness.shape[1]
    right = wholes[RIGHT, face]
    for left in range(wholes[LEFT, face], right + 1, WIDTH):
        columns = ramp() + left
        x = columns - mid_x
        low = where(columns <= right, -HUGE, HUGE)
        high = spread(HUGE)
        for index in range(EDGES, PLANE_ROWS, 3):
            line = x * planes[index, face] + planes[index + 1, face]
            cap = planes[index + 2, face]
            low = maximum(low, minimum(line, cap))
            high = minimum(high, maximum(line, cap))
        top, bottom = covered(low + mid_y, high + mid_y, wholes[TOP, face], wholes[BOTTOM, face])
        used = top <= bottom
        near, near_slope = plane_at(planes, NEARNESS, face, x)
        u, u_slope = plane_at(planes, TEXEL_U, face, x)
        v, v_slope = plane_at(planes, TEXEL_V, face, x)
        for line in range(least(where(used, top, 2**30)), greatest(where(used, bottom, -1)) + 1):
            at = line * stride + left
            y = spread(np.float32(line) - mid_y)
            nearness = near + near_slope * y
            before = load(canvas.nearness, at)
            wins = (nearness > before) & (top <= line) & (bottom >= line)
            if mask_bits(wins) == 0:
                continue
            depth = 1.0 / nearness
            across, down = to_int((u + u_slope * y) * depth), to_int((v + v_slope * y) * depth)
            texel = gather(atlas.texels, texel_index(across, down, level) + start)
            wins = wins & (texel < 0) & (depth > NEAR_M)  # the sign bit is alpha's highest
            if mask_bits(wins) == 0:
                continue
            store(canvas.nearness, at, where(wins, nearness, before))
            store(canvas.texel, at, where(wins, texel, load(canvas.texel, at)))
            store(canvas.owner, at, where(wins, owner, load(canvas.owner, at)))


@inlined
def place(view: View, pose: np.ndarray, size: float, to_image: np.ndarray) -> None:
    """The matrix from a model to the image."""
    offset = subtract(column(pose, 3), (view.eye[0], view.eye[1], view.eye[2]))
    for axis in range(3):
        onto = row(view.project, axis)
        for index in range(3):
            to_image[axis, index] = dot(onto, column(pose, index)) * size
        to_image[axis, 3] = dot(onto, offset)


@inlined
def is_hidden(box: np.ndarray, view: View, canvas: Canvas, band: Band) -> bool:
    """Whether a model's box misses the band, or lies behind all that is drawn where it falls."""
    corner = to_int(ramp())
    local = (
        to_float(((corner & 1) << 1) - 1) * box[1, 0] + box[0, 0],
        to_float((corner & 2) - 1) * box[1, 1] + box[0, 1],
        to_float(((corner & 4) >> 1) - 1) * box[1, 2] + box[0, 2],
    )
    point = move(canvas.to_image, local)
    low, high = pixel_range(point, 0, view.width)
    lefts, rights = covered(low, high, band.left, band.right)
    low, high = pixel_range(point, 1, view.height)
    tops, bottoms = covered(low, high, 0, view.height - 1)
    left, right = least(lefts), greatest(rights)
    nearest_mm = least(to_int(clamp(point[2] * 1000.0, 1.0, 1e9))) - 1
    nearness = np.float32(1000.0) / np.float32(nearest_mm)
    for line in range(least(tops), greatest(bottoms) + 1):
        first = line * canvas.nearness.shape[1]
        for at in range(first + left, first + right + 1, WIDTH):
            if mask_bits(load(canvas.nearness, at) < nearness):
                return False
    return True


@kernel
def rasterise(
    geometry: Geometry, view: View, draws: np.ndarray, sun: np.ndarray, canvas: Canvas, band: Band
) -> None:
    """Clear a band of the canvas and draw `draws` into it. `sun` points at the sun."""
    models = geometry.models
    stride = canvas.nearness.shape[1]
    for line in range(view.height):
        for left in range(band.left, band.right + 1 + WIDTH, WIDTH):
            # What lies past the band counts as covered, so that it keeps no hidden object alive.
            empty = where(ramp() + left <= band.right, 0.0, HUGE)
            store(canvas.nearness, line * stride + left, empty)
            store(canvas.owner, line * stride + left, spread(0))
    for index in range(len(draws)):
        instance, chosen = draws[index]["instance"], draws[index]["mesh"]
        pose = geometry.instances.pose[instance]
        place(view, pose, draws[index]["size"], canvas.to_image)
        if is_hidden(models.box[geometry.instances.model[instance]], view, canvas, band):
            continue
        to_sun = sun[0], sun[1], sun[2]
        own = (
            dot(column(pose, 0), to_sun),
            dot(column(pose, 1), to_sun),
            dot(column(pose, 2), to_sun),
        )
        own = scale(own, np.float32(1) / length(own))
        for group in range(models.first_group[chosen], models.first_group[chosen + 1]):
            shown = set_up_faces(geometry, view, canvas, band, group)
            if shown:
                set_up_light(geometry, canvas, group, instance, own)
            while shown:
                fill_face(geometry.atlas, view, canvas, lowest_bit(shown))
                shown &= shown - 1
