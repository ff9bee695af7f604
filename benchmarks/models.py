"""Each shipped model, from an image to its answer, beside the same network in eager float32 torch.

Both have one thread, as each episode does, and the same preprocessing and decoding.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn

from benchmarks.timing import Result, seconds
from perception.detection import designs as detection
from perception.networks.segmentation import Segmenter
from perception.onnx_model import open_onnx
from perception.trail import designs as trail
from perception.training.detection import HEADS
from perception.training.trail import build, joined
from scenarios import SCENARIOS
from scenarios.harness.offline import ask
from scenarios.harness.scenario import find_scenario
from scenarios.harness.workers import budget_threads

SEEDS, VIEWS = range(2), 12


def _network(design: Any, about: dict[str, Any]) -> nn.Module:
    if isinstance(design, detection.Design):
        return HEADS[design.head](design, "compact", len(about["classes"]), False)
    if isinstance(design, trail.Design):
        return joined(design, [build(design, "compact", 0) for _ in design.inputs])
    network = Segmenter(design, "compact")
    if design.context:
        network.add_context(design.context, "compact")
    return network


def _load(network: nn.Module, path: Path) -> None:
    """Of a batch normalisation that the file has folded, only its shift is left."""
    stored = {each.name: torch.tensor(to_array(each)) for each in onnx.load(path).graph.initializer}
    for (before, _), (name, layer) in pairwise(network.named_modules()):
        if isinstance(layer, nn.BatchNorm2d) and f"{name}.bias" not in stored:
            stored[f"{name}.bias"] = stored[f"{before}.weight_bias"]
    network.load_state_dict(stored, strict=False)


@torch.inference_mode()
def _eagerly(network: nn.Module, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    outputs = network(*map(torch.from_numpy, feeds.values()))
    return [each.numpy() for each in (outputs if isinstance(outputs, list) else [outputs])]


def _compare(scenario: Any, name: str, samples: list[tuple[np.ndarray, Any]]) -> Result:
    shipped = open_onnx(scenario.models[name])
    network = _network(scenario.designs[name], shipped.about).eval()
    _load(network, scenario.models[name])
    images, truths = zip(*samples, strict=True)
    rates, scores = [], []
    for runner in (shipped, replace(shipped, run=partial(_eagerly, network))):
        answer = partial(ask, scenario.adapt(runner), interpret=scenario.interpret)
        scores.append(scenario.mark(list(map(answer, images)), truths))
        rates.append(len(images) / seconds(lambda answer=answer: list(map(answer, images)), 2))  # type: ignore[misc]
    note = f"scores {scores[0]:.1%} and {scores[1]:.1%}"
    return Result(
        f"Model, {scenario.name}, {name}", "frames/s", rates[0], "torch", rates[1], 2, note
    )


def measure() -> Iterator[Result]:
    budget_threads(1)
    torch.set_num_threads(1)
    for scenario in map(find_scenario, SCENARIOS):
        settings = scenario.settings(views=VIEWS)
        worlds = scenario.tour(settings, SEEDS)
        samples = [each for seed, task in worlds for each in scenario.samples(task, settings, seed)]
        for name in (name for name in scenario.models if name in scenario.designs):
            yield _compare(scenario, name, samples[:: max(len(samples) // VIEWS // len(SEEDS), 1)])
