"""The scene's objects by name, and their segmentation ids.

An object's number is its number in the instance mask. The ground is drawn in chunks, but users
want its classes, so one chunk's number stands for each of those.
"""

from functools import cache, cached_property

import numpy as np
import re2

from envs.airsim.dialects import Dialect
from envs.sim.render.scene import GROUND, Model
from envs.sim.render.shapes import box, lump
from envs.sim.stage import Stage
from envs.sim.world import WHITE, object_name

MAX_SPAWNED = 10_000
PROP = 253  # the class of the plain shapes


@cache
def _plain_shapes() -> tuple[Model, ...]:
    """A metre across, as in Unreal. The cube collides as the ball inside it."""
    ball = np.array([[0, 0, 0, 0, 0, 0, 0.5]])
    sphere = lump(np.random.default_rng(0), 0.5, 12, WHITE, 0.0)
    return Model("Cube", PROP, [(box(0.5, WHITE), 1e4)], ball), Model(
        "Sphere", PROP, [(sphere, 1e4)], ball
    )


class Objects:
    def __init__(self, stage: Stage, dialect: Dialect) -> None:
        self.stage, self.dialect = stage, dialect
        instances, world = stage.geometry.instances, stage.world
        self._is_ground = np.append(False, instances.look[:, 3] == GROUND)
        labels = np.unique(world.scene.ground.label)
        self._ground_numbers = np.zeros(256, int)
        self._ground_numbers[labels] = np.flatnonzero(self._is_ground)[: len(labels)]
        self.names: dict[int, str] = {}
        self.numbers: dict[str, int] = {}
        self.ids = np.zeros(len(self._is_ground), int)
        self._spare: dict[int, list[int]] = {}  # numbers of destroyed objects, by model
        for label in labels.tolist():
            self.name(int(self._ground_numbers[label]), object_name(world.class_names[label], 0))
        for number in np.flatnonzero(~self._is_ground)[1:].tolist():
            self.name(number, object_name(stage.models[instances.model[number - 1]].name, number))
        self._most = len(self.ids) + MAX_SPAWNED

    def name(self, number: int, name: str) -> None:
        self.names[number], self.numbers[name] = name, number
        if number >= len(self.ids):
            self.ids = np.pad(self.ids, (0, number + 1 - len(self.ids)))
        letters = sum(code for code in name.lower().encode() if code >= ord("a"))
        self.ids[number] = len(self.names) - 1 if self.dialect.is_cosys else (5 + letters) % 256

    def is_ground(self, number: int) -> bool:
        return number < len(self._is_ground) and bool(self._is_ground[number])

    def in_mask(self, instances: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """An instance mask, with the ground's chunks replaced by its classes' numbers."""
        is_ground = (instances < len(self._is_ground)) & self._is_ground.take(
            instances, mode="clip"
        )
        return np.where(is_ground, self._ground_numbers[classes], instances)

    def whole(self, number: int) -> int:
        """The object that an instance belongs to, where no class is known."""
        is_ground = number < 0 or self.is_ground(number)
        return (
            int(self._ground_numbers[self.stage.world.scene.ground.label[0]])
            if is_ground
            else number
        )

    def matching(self, pattern: str) -> list[int]:
        """RE2 takes linear time, so no client's pattern can stall the server."""
        options = re2.Options()
        options.case_sensitive = False
        options.log_errors = False
        options.max_mem = 1 << 20
        try:
            matches = re2.compile(pattern.encode(), options).fullmatch
        except re2.error as error:
            raise ValueError(
                f"{pattern!r} is not a regular expression that RE2 takes: {error}"
            ) from error
        re2.purge()
        return [number for number, name in self.names.items() if matches(name.encode())]

    @cached_property
    def assets(self) -> dict[str, Model]:
        models = [*self.stage.world.scene.models, *_plain_shapes()]
        return {model.name.replace(" ", "_"): model for model in models if model.label != GROUND}

    def spawn(self, name: str, model: Model, pose: np.ndarray) -> str:
        if spare := self._spare.get(id(model)):
            number = spare.pop()
            self.stage.move(np.array([number]), pose[None])
        elif len(self.ids) >= self._most:
            raise ValueError(f"at most {MAX_SPAWNED:,} objects can be spawned")
        else:
            number = int(
                self.stage.add(model, pose[None], (0.7,) * 3 if model.label == PROP else (1, 1, 1))[
                    0
                ]
            )
        while name in self.numbers:
            name = object_name(name, number)
        self.name(number, name)
        return name

    def destroy(self, number: int) -> None:
        self.stage.move(np.array([number]), np.zeros((1, 3, 4)))
        del self.numbers[self.names.pop(number)]
        model = self.stage.models[self.stage.geometry.instances.model[number - 1]]
        self._spare.setdefault(id(model), []).append(number)
