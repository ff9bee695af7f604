"""Draw faces into a visibility buffer: for each pixel, the nearest face's depth, texel and owner.

Faces are filled in strips eight pixels wide. A pixel's value depends on its own coordinates
alone, which keeps the result the same however columns are shared out.
"""

import numpy as np

from envs.sim.jit import inlined, kernel
from envs.sim.lanes import (
    WIDTH,
    Lanes,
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
from envs.sim.render.atlas import Atlas, texel_index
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
    START,
    TEXEL_U,
    TEXEL_V,
    TOP,
    Band,
    Canvas,
)
from envs.sim.render.faces import covered, pixel_range, set_up_faces, set_up_light
from envs.sim.render.scene import GROUND, Geometry
from envs.sim.render.view import NEAR_M, View
from envs.sim.vectors import (
    clamp,
    column,
    dot,
    length,
    move,
    row,
    scale,
    subtract,
)


@inlined
def plane_at(planes: np.ndarray, index: int, face: int, x: Lanes) -> tuple[Lanes, Lanes]:
    """A plane down a strip: its values at y = 0, and its slope."""
    return x * planes[index, face] + planes[index + 2, face], spread(planes[index + 1, face])


@inlined
def middle(view: View) -> tuple[np.float32, np.float32]:
    return np.float32((view.width - 1) / 2), np.float32((view.height - 1) / 2)


@inlined
def cut_strips(view: View, canvas: Canvas, face: int, count: int) -> int:
    """Append a face's strips to the canvas's. Returns their new count."""
    planes, wholes, lane = canvas.planes, canvas.wholes, np.uint32(face)
    mid_x, mid_y = middle(view)
    right = wholes[RIGHT, lane]
    for left in range(wholes[LEFT, lane], right + 1, WIDTH):
        columns = ramp() + left
        low, high = where(columns <= right, -HUGE, HUGE), spread(HUGE)
        for side in range(SIDES):
            index = EDGES + 3 * side
            line = (columns - mid_x) * planes[index, lane] + planes[index + 1, lane]
            cap = planes[index + 2, lane]
            low, high = maximum(low, minimum(line, cap)), minimum(high, maximum(line, cap))
        top, bottom = covered(low + mid_y, high + mid_y, wholes[TOP, lane], wholes[BOTTOM, lane])
        store(canvas.spans, 2 * count * WIDTH, to_float(top) - mid_y)
        store(canvas.spans, (2 * count + 1) * WIDTH, to_float(bottom) - mid_y)
        first = least(where(top <= bottom, top, 2**30))
        last = greatest(where(top <= bottom, bottom, -1))
        strip = canvas.strips[np.uint32(count)]
        strip["face"], strip["left"], strip["first"], strip["last"] = lane, left, first, last
        count += first <= last
    return count


@inlined
def fill_strip(atlas: Atlas, view: View, canvas: Canvas, index: int, is_ground: bool) -> None:
    """The ground has no texel: its colour is found when it is shaded."""
    strip, planes, wholes = canvas.strips[np.uint32(index)], canvas.planes, canvas.wholes
    face, left, first = strip["face"], strip["left"], strip["first"]
    start, level, owner = wholes[START, face], spread(wholes[LEVEL, face]), wholes[OWNER, face]
    top, bottom = load(canvas.spans, 2 * index * WIDTH), load(canvas.spans, (2 * index + 1) * WIDTH)
    mid_x, mid_y = middle(view)
    x, y = ramp() + left - mid_x, spread(np.float32(first - 1) - mid_y)
    near, near_slope = plane_at(planes, NEARNESS, face, x)
    u, u_slope = plane_at(planes, TEXEL_U, face, x)
    v, v_slope = plane_at(planes, TEXEL_V, face, x)
    stride = canvas.nearness.shape[1]
    for line in range(first, strip["last"] + 1):
        at, y = line * stride + left, y + 1.0
        nearness, before = near + near_slope * y, load(canvas.nearness, at)
        wins = (nearness > before) & (top <= y) & (bottom >= y)
        if mask_bits(wins) == 0:
            continue
        if is_ground:
            wins = wins & (nearness < 1 / NEAR_M)
            store(canvas.nearness, at, where(wins, nearness, before))
            store(canvas.owner, at, where(wins, owner, load(canvas.owner, at)))
            continue
        depth = 1.0 / nearness
        across, down = to_int((u + u_slope * y) * depth), to_int((v + v_slope * y) * depth)
        texel = gather(atlas.texels, texel_index(across, down, level) + start)
        wins = wins & (texel < 0) & (depth > NEAR_M)  # the sign bit is alpha's highest
        if mask_bits(wins):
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
        is_ground = geometry.instances.look[instance, 3] == GROUND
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
            # Cutting all the strips before filling any keeps the processor's pipeline full.
            count = 0
            while shown:
                count = cut_strips(view, canvas, lowest_bit(shown), count)
                shown &= shown - 1
            for strip in range(count):
                fill_strip(geometry.atlas, view, canvas, strip, is_ground)
