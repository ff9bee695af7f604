"""Rotations in NED: roll, pitch and yaw in aerospace order, and quaternions as x y z w.

SciPy does all this, but takes 0.3 s to import and tens of microseconds a call.
"""

import math
from typing import TypeVar

import numpy as np

Angle = TypeVar("Angle", float, np.ndarray)


def from_angles(roll: float, pitch: float, yaw: float) -> np.ndarray:
    """The matrix from forward, right and down to NED."""
    return from_quaternion(quaternion(roll, pitch, yaw))


def quaternion(roll: float, pitch: float, yaw: float) -> np.ndarray:
    cr, cp, cy = math.cos(roll / 2), math.cos(pitch / 2), math.cos(yaw / 2)
    sr, sp, sy = math.sin(roll / 2), math.sin(pitch / 2), math.sin(yaw / 2)
    return np.array([
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ])  # fmt: skip


def from_quaternion(orientation: np.ndarray) -> np.ndarray:
    x, y, z, w = orientation.tolist()
    return np.array([
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ])  # fmt: skip


def to_quaternion(matrix: np.ndarray) -> np.ndarray:
    return quaternion(*to_angles(matrix))


def to_angles(matrix: np.ndarray) -> tuple[float, float, float]:
    level = math.hypot(matrix[0, 0], matrix[1, 0])
    pitch = math.atan2(-matrix[2, 0], level)
    if level < 1e-7:  # straight up or down, where roll and yaw are one
        return 0.0, pitch, math.atan2(-matrix[0, 1], matrix[1, 1])
    return math.atan2(matrix[2, 1], matrix[2, 2]), pitch, math.atan2(matrix[1, 0], matrix[0, 0])


def yaw_of(orientation: np.ndarray) -> np.ndarray:
    """Of one quaternion, or of a row each."""
    x, y, z, w = orientation.T
    return np.arctan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z))


def wrapped(angle: Angle) -> Angle:
    return (angle + np.pi) % (2 * np.pi) - np.pi
