"""The benchmarks, the harness that runs them, and the `skyloop` command.

`scenarios.run` and `scenarios.Result` are those of `scenarios.api`.
"""

from importlib import import_module
from typing import Any

SCENARIOS = (
    "forest_trail",
    "field_road",
    "multi_drone_patrol",
    "visual_localization",
    "air_to_air",
)


def __getattr__(name: str) -> Any:
    if name not in ("run", "Result"):
        raise AttributeError(name)
    return getattr(import_module("scenarios.api"), name)  # pandas is slow to import
