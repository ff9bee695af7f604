"""One request to train. Free of torch until it starts."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from perception.training.recipe import Profile, Recipe

if TYPE_CHECKING:
    from torch import nn

    from perception.training.loop import Log, Task

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def fingerprint(paths: Iterable[Path]) -> list[tuple[str, int]]:
    return [(str(path.absolute()), path.stat().st_size) for path in paths]


@dataclass(frozen=True)
class Job:
    checkpoints: Path
    progress: Progress
    profile: Profile = "compact"
    steps: int | None = None
    seed: int = 0
    init: Path | None = None  # a model to start from

    def fit(
        self, title: str, network: "nn.Module", task: "Task", recipe: Recipe, data: Any
    ) -> "Log":
        """Train, or finish training. A checkpoint is found by the title, the recipe, `data` and the
        first weights, so networks that begin alike share their early stages."""
        from perception.training.loop import fit

        digest = hashlib.sha256(msgspec.json.encode([title, self.profile, recipe, data]))
        for values in network.state_dict().values():
            digest.update(values.contiguous().numpy().tobytes())
        checkpoint = self.checkpoints / f"{digest.hexdigest()[:20]}.safetensors"
        with self.progress(f"Training {title}", recipe.steps) as update:
            return fit(network, task, recipe, checkpoint, update)
