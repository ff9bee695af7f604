"""The parameters that every scenario has, besides its environment's."""

from typing import Annotated, Any, Literal

from msgspec import Meta, defstruct

from envs.settings import Latency, TaskSettings
from perception.network import Notes

TIMEOUT_S = 30.0


def with_model_settings(own: type[TaskSettings]) -> Any:
    """Structs cannot inherit fields from two parents, so these are added to a scenario's own."""
    fields: Any = [
        ("latency", Latency | Literal["measured"], 0.0),
        ("timeout", Annotated[float, Meta(gt=0, le=86_400)], TIMEOUT_S),  # for one answer, s
        ("model", Notes, Notes()),
    ]
    return defstruct("Settings", fields, bases=(own,), frozen=True)
