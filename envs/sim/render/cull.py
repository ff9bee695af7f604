"""Choose what a view draws: which instances, at what level of detail, nearest first."""

import math
from typing import NamedTuple

import numpy as np

from envs.sim.jit import inlined, kernel
from envs.sim.render.scene import GROUND, MAX_LEVELS, Geometry
from envs.sim.render.view import View
from envs.sim.vectors import Vector, column, dot, length, move, row, subtract

BUCKETS = 512
GROWING = 0.2  # over this last share of its reach an object shrinks, so that it does not pop

DRAW = np.dtype([("instance", "i4"), ("mesh", "i4"), ("size", "f4"), ("bucket", "i4")])


class DrawLists(NamedTuple):
    found: np.ndarray  # (instances,), DRAW
    ordered: np.ndarray  # the same, nearest first
    bucket_start: np.ndarray  # (BUCKETS + 1,)


def draw_lists(instances: int) -> DrawLists:
    found, ordered = np.empty((2, instances), DRAW)
    return DrawLists(found, ordered, np.empty(BUCKETS + 1, np.int32))


@inlined
def in_frustum(view: View, offset: Vector, radius: float) -> bool:
    inside = True
    for side in range(5):
        inside &= dot(row(view.frustum, side), offset) > -radius
    return inside


@inlined
def choose(geometry: Geometry, view: View, instance: int, draws: np.ndarray, count: int) -> int:
    """Append the instance to `draws` if it may show. Returns the new count."""
    models = geometry.models
    pose = geometry.instances.pose[instance]
    model = geometry.instances.model[instance]
    offset = subtract(
        move(pose, row(models.box[model], 0)), (view.eye[0], view.eye[1], view.eye[2])
    )
    size = max(length(column(pose, 0)), length(column(pose, 1)), length(column(pose, 2)))
    radius = length(row(models.box[model], 1)) * size
    if size == 0 or not in_frustum(view, offset, radius):
        return count
    distance = length(offset)
    is_ground = geometry.instances.look[instance, 3] == GROUND
    level, furthest = 0, 0.0
    for candidate in range(MAX_LEVELS):
        reach = models.reach[model, candidate] * size * view.detail
        level += distance >= reach > 0
        furthest = max(furthest, reach)
    furthest = min(furthest, view.far_m + radius * is_ground)
    if distance >= furthest:
        return count
    # A tall tree's trunk is nearer than its middle, and the ground hides much: draw both early.
    nearness = distance - radius if is_ground else math.sqrt(offset[0] ** 2 + offset[1] ** 2)
    draw = draws[count]
    draw["instance"] = instance
    draw["mesh"] = models.first_mesh[model] + level
    draw["size"] = 1.0 if is_ground else min(1.0, (1 - distance / furthest) / GROWING)
    draw["bucket"] = min(int(math.sqrt(max(nearness, 0.0)) * 32), BUCKETS - 1)
    return count + 1


@kernel
def cull(geometry: Geometry, view: View, lists: DrawLists) -> int:
    """Fill `lists.ordered`, and return how many it holds."""
    cells, count = geometry.cells, 0
    for cell in range(len(cells.reach)):
        offset = subtract(row(cells.sphere, cell), (view.eye[0], view.eye[1], view.eye[2]))
        radius = cells.sphere[cell, 3]
        reach = min(cells.reach[cell] * view.detail, view.far_m)
        if length(offset) - radius < reach and in_frustum(view, offset, radius):
            for member in range(cells.first_member[cell], cells.first_member[cell + 1]):
                count = choose(geometry, view, cells.members[member], lists.found, count)

    start = lists.bucket_start
    for bucket in range(BUCKETS + 1):
        start[bucket] = 0
    for index in range(count):
        start[lists.found[index]["bucket"] + 1] += 1
    for bucket in range(BUCKETS):
        start[bucket + 1] += start[bucket]
    for index in range(count):
        bucket = lists.found[index]["bucket"]
        lists.ordered[start[bucket]] = lists.found[index]
        start[bucket] += 1
    return count
