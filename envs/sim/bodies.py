"""What vehicles look like to one another's cameras."""

import numpy as np

from envs.sim.quadrotor import Airframe
from envs.sim.render.mesh import join
from envs.sim.render.scene import Model
from envs.sim.render.shapes import UP, tubes
from envs.sim.world import WHITE

VEHICLE = 254  # the class of every vehicle


def quadrotor_body(frame: Airframe) -> Model:
    hubs = np.array([[1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0]]) * frame.arm_m
    hull = np.outer([-0.12, -0.08, 0.07, 0.12], [1, 0, 0])[None]
    discs = hubs[:, None] + np.outer([0.02, 0.025, 0.03], UP)
    mesh = join([
        tubes(hull, np.array([[0, 0.05, 0.05, 0]]), 6, WHITE),
        tubes(np.stack([hubs * 0, hubs], axis=1), np.full((4, 2), 0.012), 4, WHITE),
        tubes(discs, np.tile([0, 0.09, 0], (4, 1)), 8, WHITE),
    ])  # fmt: skip
    return Model("quadrotor", VEHICLE, [(mesh, 200.0)])
