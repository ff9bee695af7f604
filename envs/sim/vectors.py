"""Three-vectors of lanes or of plain numbers, and packed colours."""

import math
from typing import TypeAlias

import numpy as np

from envs.sim.jit import inlined
from envs.sim.lanes import Lanes, float_bits, maximum, minimum, to_float, where

Vector: TypeAlias = tuple[Lanes, Lanes, Lanes]


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def scale(a: Vector, factor: Lanes) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def mix(a: Vector, b: Vector, share: Lanes) -> Vector:
    return add(a, scale(subtract(b, a), share))


@inlined
def choose(mask: Lanes, yes: Vector, no: Vector) -> Vector:
    return where(mask, yes[0], no[0]), where(mask, yes[1], no[1]), where(mask, yes[2], no[2])


@inlined
def row(matrix: np.ndarray, index: int) -> Vector:
    return matrix[index, 0], matrix[index, 1], matrix[index, 2]


@inlined
def column(matrix: np.ndarray, index: int) -> Vector:
    return matrix[0, index], matrix[1, index], matrix[2, index]


@inlined
def turn(matrix: np.ndarray, a: Vector) -> Vector:
    """Apply the linear part of a 3×4 matrix."""
    return dot(row(matrix, 0), a), dot(row(matrix, 1), a), dot(row(matrix, 2), a)


@inlined
def move(matrix: np.ndarray, a: Vector) -> Vector:
    """Apply a 3×4 matrix to a point."""
    return add(turn(matrix, a), column(matrix, 3))


@inlined
def clamp(value: Lanes, low: float, high: float) -> Lanes:
    """NaN becomes `low`, so the result is always safe to index with."""
    return minimum(maximum(value, low), high)


@inlined
def exponent(value: Lanes) -> Lanes:
    """floor(log2(value)), for a positive value."""
    return (float_bits(value) >> 23) - 127


@inlined
def channels(texel: Lanes) -> Vector:
    """The three low bytes of packed RGBA texels, from 0 to 255."""
    return to_float(texel & 255), to_float((texel >> 8) & 255), to_float((texel >> 16) & 255)
