"""Actors that keep to a course of their own."""

from collections.abc import Sequence

import numpy as np

from envs.backend import Actor
from envs.sim.world import upright


class Courses:
    def __init__(self, actors: Sequence[Actor]) -> None:
        self.actors = [actor for actor in actors if actor.course]
        courses = np.array([actor.course for actor in self.actors], float).reshape(-1, 6)
        self._starts = courses[:, :3]
        self._velocities = courses[:, 3:5]
        self._reaches = courses[:, 5:]

    def poses(self, time_s: float) -> np.ndarray:
        """(n, 3, 4)."""
        positions = self._starts.copy()
        moved = (positions[:, :2] + self._velocities * time_s + self._reaches) % (
            2 * self._reaches
        ) - self._reaches
        positions[:, :2] = np.where(self._velocities != 0, moved, positions[:, :2])
        return upright(positions, np.arctan2(self._velocities[:, 1], self._velocities[:, 0]))
