"""Turn what a user asks for into a run's configuration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from scenarios.harness.config import parse_seeds
from scenarios.harness.provenance import code_digest, scene_digest
from scenarios.harness.records import Config, System, keyed
from scenarios.harness.scenario import Scenario


def choose_seeds(
    scenario: Scenario, given: str | None, is_quick: bool, is_scene: bool = False
) -> list[int]:
    usual = (
        scenario.quick_seeds
        if is_quick
        else scenario.scene_seeds
        if is_scene
        else scenario.default_seeds
    )
    return parse_seeds(usual if given is None else given)


def plan_run(
    scenario: Scenario,
    settings: Any,
    seeds: list[int],
    systems: Sequence[System],
    is_remote: bool = False,
    scene: Path | None = None,
    video: bool = False,
) -> Config:
    return Config(
        scenario.source,
        scenario.environment,
        seeds,
        keyed(systems),
        msgspec.json.decode(msgspec.json.encode(settings)),
        "airsim" if is_remote else "embedded",
        scene_digest(scene) if scene else None,
        video,
        code_digest(),
    )


def check_loading(scenario: Scenario, config: Config) -> None:
    """A file that does not load stops us before any work."""
    for system in config.systems:
        scenario.load_agent(system, config)
