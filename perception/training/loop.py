"""The training loop. It resumes from its checkpoint to the same weights as an unbroken run."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from perception.training.muon import Muon
from perception.training.recipe import Recipe

CHECKPOINT_EVERY_S = 30.0
WARM_UP = 0.04  # share of the steps
CUDA_LOADERS = 8

Log = list[dict[str, float]]  # a row for each validation: step, loss and the task's own scores


class Task(Protocol):
    def batch(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        """Augmented inputs, and their targets."""

    def loss(self, outputs: Any, targets: Tensor) -> Tensor:
        """The outputs may be in bfloat16."""

    def validate(self, predict: Callable[[Tensor], Tensor]) -> dict[str, float]: ...


class _Batches(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, task: Task, recipe: Recipe) -> None:
        self.task, self.recipe = task, recipe

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        return self.task.batch(np.random.default_rng([self.recipe.seed, step]), self.recipe.batch)


def learning_rate(recipe: Recipe, step: int) -> float:
    share = step / recipe.steps
    fall = (recipe.learning_rate - recipe.final_learning_rate) * (1 + math.cos(math.pi * share)) / 2
    return (recipe.final_learning_rate + fall) * min((step + 1) / (WARM_UP * recipe.steps), 1)


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimiser == "nesterov":
        return torch.optim.SGD(network.parameters(), momentum=0.9, nesterov=True)
    if recipe.optimiser == "momentum":
        return torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=5e-4)
    kind = Muon if recipe.optimiser == "muon" else torch.optim.AdamW
    return kind(network.parameters(), weight_decay=0.03, foreach=True)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _save(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int, log: Log
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".unfinished")
    notes = {"step": str(step), "log": json.dumps(log)}
    save_file({name: value.contiguous() for name, value in tensors.items()}, draft, notes)
    draft.replace(path)


def _restore(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[int, Log]:
    if not path.exists():
        return 0, []
    owners: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as file:
        notes = file.metadata()
        for key in file.keys():  # noqa: SIM118 - not a dict
            owner, name = key.split("/")
            owners.setdefault(owner, {})[name] = file.get_tensor(key)
    network.load_state_dict(owners.pop("network"))
    state = {int(index): values for index, values in owners.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(notes["step"]), json.loads(notes["log"])


def fit(
    network: nn.Module, task: Task, recipe: Recipe, checkpoint: Path, on_step: Callable[[int], None]
) -> Log:
    """Train in place, on CUDA where there is one. The network ends on the CPU, ready to infer."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(network, recipe)
    start, log = _restore(checkpoint, network, optimiser)
    batches = DataLoader(
        _Batches(task, recipe),
        batch_size=None,
        sampler=range(start, recipe.steps),
        num_workers=CUDA_LOADERS if device.type == "cuda" else 0,
    )
    validations = {recipe.steps * (n + 1) // recipe.validations for n in range(recipe.validations)}
    saved_at = time.monotonic()
    for step, (inputs, targets) in enumerate(batches, start + 1):
        torch.manual_seed(recipe.seed * recipe.steps + step)  # for dropout
        for group in optimiser.param_groups:
            group["lr"] = learning_rate(recipe, step - 1)
        optimiser.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            outputs = network.train()(inputs.to(device))
        loss = task.loss(outputs, targets.to(device))
        if not loss.isfinite():
            raise ValueError(f"training diverged at step {step}: the loss is {loss.item()}")
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimiser.step()
        if step in validations:
            with torch.no_grad():
                scores = task.validate(lambda batch: network.eval()(batch.to(device)).cpu())
            log.append({"step": step, "loss": loss.item(), **scores})
        if step == recipe.steps or time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            _save(checkpoint, network, optimiser, step, log)
            saved_at = time.monotonic()
        on_step(step)
    network.eval().to(device="cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return log
