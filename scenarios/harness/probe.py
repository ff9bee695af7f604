"""Before a run, try a user's model on a few labelled images, and name its likely slips."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

import agents
from envs.settings import FIRST_TRAINING_SEED
from scenarios.harness.offline import ask
from scenarios.harness.records import Config, System
from scenarios.harness.scenario import Scenario

SEEDS = (FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 1)
IMAGES = 18  # from each world
TELLING_GAIN = 0.15
SLIPS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "on mirrored images, so left and right may be swapped": lambda image: image[:, ::-1],
    "on BGR images, and Skyloop gives RGB (for ONNX and torch, --set model.channels=bgr)": (
        lambda image: image[..., ::-1]
    ),
}
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
SCALINGS: dict[str, dict[str, Any]] = {
    "with pixels from 0 to 255 (--set model.scale=1)": {"scale": 1.0},
    "with ImageNet's scaling (set model.mean and model.std)": IMAGENET,
}


def _hints(
    scenario: Scenario, system: System, settings: Any, samples: list[tuple[np.ndarray, Any]]
) -> Iterator[str]:
    def score(
        model: agents.Model, change: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> float:
        answers = [ask(model, change(image), scenario.interpret) for image, _ in samples]
        return scenario.mark(answers, [truth for _, truth in samples])

    model = scenario.load_model(system.source, settings)
    usual = score(model)
    if usual > 1 - TELLING_GAIN:
        return
    others = {slip: score(model, change) for slip, change in SLIPS.items()}
    for slip, notes in SCALINGS.items() if hasattr(model, "network") else ():
        others[slip] = score(
            scenario.load_model(
                system.source, replace(settings, model=replace(settings.model, **notes))
            )
        )
    slip = max(others, key=others.__getitem__)
    if others[slip] > usual + TELLING_GAIN:
        yield (
            f"{system.name} scores {usual:.0%} on {len(samples)} trial images, but"
            f" {others[slip]:.0%} {slip}."
        )


def probe(scenario: Scenario, config: Config) -> list[str]:
    """It never stops a run: a model that fails here has its error recorded there."""
    settings, hints = scenario.settings_of(config), list[str]()
    systems = [each for each in config.systems if each.kind == "model" and each.is_users]
    if not (systems and hasattr(settings, "views")):  # it has no images to score offline
        return hints
    brief = replace(settings, suite="standard", views=IMAGES)
    samples = []
    with scenario.open_env(brief, observation="state") as env:
        for seed in SEEDS:
            env.reset(seed=seed)
            samples += list(scenario.samples(env.get_wrapper_attr("task"), brief, seed))
    for system in systems if samples else ():
        try:
            hints += _hints(scenario, system, settings, samples)
        except ValueError as error:
            hints.append(f"{system.name}, on a trial image: {error}")
    return hints
