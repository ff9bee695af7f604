"""A world whose objects can be added and moved. The world itself is shared, and never changes."""

import numpy as np

from envs.sim.collisions import build_solids
from envs.sim.render.scene import Instances, Model, Models, build_cells, build_models
from envs.sim.world import World, instances_of, placed_capsules


class Stage:
    """Shadows are baked, so they stay where the world cast them."""

    def __init__(self, world: World) -> None:
        self.world, self._is_private = world, False
        self.models = list(world.scene.models)
        self.geometry, self.solids = world.scene.geometry, world.solids
        cells = self.geometry.cells
        self._moves = np.zeros(len(cells.members), bool)
        self._moves[cells.members[cells.first_member[-2] :]] = True

    def add(self, model: Model, poses: np.ndarray, tint: tuple[float, float, float]) -> np.ndarray:
        """Add copies of a model, and return their numbers in the instance mask."""
        added = instances_of(self._model_index(model), model.label, poses, tint)
        instances = Instances(
            *map(np.concatenate, zip(self.geometry.instances, added, strict=True))
        )
        numbers = len(self._moves) + 1 + np.arange(len(poses))
        self._moves = np.append(self._moves, np.ones(len(poses), bool))
        self.geometry = self.geometry._replace(instances=instances)
        if model.capsules is not None:
            self.solids = self.solids._replace(
                capsules=np.vstack([self.solids.capsules, placed_capsules(model.capsules, poses)]),
                instance=np.append(self.solids.instance, numbers.repeat(len(model.capsules))),
            )
        self._index()
        return numbers

    def _model_index(self, model: Model) -> int:
        for index, known in enumerate(self.models):
            if known is model:
                return index
        old = self.geometry.models
        new = build_models([model], self.geometry.atlas)
        models = Models(
            np.concatenate([old.groups, new.groups]),
            np.concatenate([old.first_group, new.first_group[1:] + old.first_group[-1]]),
            np.concatenate([old.first_mesh, new.first_mesh + (len(old.first_group) - 1)]),
            np.concatenate([old.reach, new.reach]),
            np.concatenate([old.box, new.box]),
        )
        self.geometry = self.geometry._replace(models=models)
        self.models.append(model)
        return len(self.models) - 1

    def move(self, numbers: np.ndarray, poses: np.ndarray) -> None:
        """Give objects new (n, 3, 4) poses. A pose of zeros removes one from sight and touch."""
        if not self._is_private or not self._moves[numbers - 1].all():
            self._moves[numbers - 1] = True
            self._index()
        instances = self.geometry.instances
        instances.pose[numbers - 1] = poses
        for number, pose in zip(numbers, poses, strict=True):
            capsules = self.models[instances.model[number - 1]].capsules
            if capsules is not None:
                placed = placed_capsules(capsules, pose[None]) if pose.any() else np.nan
                self.solids.capsules[self.solids.instance == number] = placed

    def _index(self) -> None:
        """Take private copies of what may change, and sort it into cells again."""
        geometry, solids, self._is_private = self.geometry, self.solids, True
        instances = geometry.instances._replace(pose=geometry.instances.pose.copy())
        cells = build_cells(geometry.models, instances, self._moves)
        self.geometry = geometry._replace(instances=instances, cells=cells)
        moves = self._moves[solids.instance - 1]
        self.solids = build_solids(solids.terrain, solids.capsules.copy(), solids.instance, moves)
