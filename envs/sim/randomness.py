"""Random numbers as a pure function of a seed, a tick and a channel.

A vehicle's gusts and noise then do not depend on the batch around it, or on who reads a sensor.
"""

import math

import numpy as np

from envs.sim.jit import inlined

GUST, SENSORS = 0, 3  # first channels
CHANNELS = 64


@inlined
def uniform(seed: int, tick: int, channel: int) -> float:
    """In (0, 1), by SplitMix64."""
    bits = np.uint64(seed) + np.uint64(tick * CHANNELS + channel) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) + 0.5) / 2.0**53


@inlined
def normal(seed: int, tick: int, channel: int) -> float:
    radius = math.sqrt(-2 * math.log(uniform(seed, tick, channel)))
    return radius * math.cos(2 * math.pi * uniform(seed, tick, channel + CHANNELS // 2))


@inlined
def wander(value: float, spread: float, share: float, seed: int, tick: int, channel: int) -> float:
    """One step of a process that has deviation `spread` and forgets `share` of itself a step."""
    kick = (uniform(seed, tick, channel) - 0.5) * math.sqrt(24 * share)
    return value * (1 - share) + spread * kick
