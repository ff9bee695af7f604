"""What vehicles look like to one another's cameras."""

import numpy as np

from envs.sim.car import Chassis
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


def car_body(chassis: Chassis) -> Model:
    hull = np.outer([-0.5, -0.49, 0.49, 0.5], [chassis.length_m, 0, 0])[None]
    corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * [
        chassis.wheelbase_m,
        chassis.track_m,
    ]
    hubs = np.column_stack([corners / 2, np.full(4, chassis.ride_m - 0.15)])
    wheels = hubs[:, None] + np.outer([-0.05, -0.049, 0.049, 0.05], [0, 1, 0])
    mesh = join([
        tubes(hull, np.array([[0, 1, 1, 0]]) * chassis.radius_m, 6, WHITE),
        tubes(wheels, np.tile([0, 0.15, 0.15, 0], (4, 1)), 10, WHITE).lit(np.array(0.2)),
    ])  # fmt: skip
    return Model("car", VEHICLE, [(mesh, 400.0)])
