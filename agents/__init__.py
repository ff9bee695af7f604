"""Observation in, action out."""

from collections.abc import Callable
from typing import Any

import numpy as np

Agent = Callable[[Any], np.ndarray]
Model = Callable[[np.ndarray], Any]


def reset(agent_or_model: object) -> None:
    """Either may have state, and then has a `reset()` to call before each episode."""
    if callable(method := getattr(agent_or_model, "reset", None)):
        method()
