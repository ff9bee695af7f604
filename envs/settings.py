"""Check users' parameters against a task's settings."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from envs.backend import Camera

FIRST_TRAINING_SEED = 1_000_000  # seeds below are for evaluation

MOST_LATENCY_S = 5.0

Latency = Annotated[float, Meta(ge=0, le=MOST_LATENCY_S)]
Suite = Literal["standard", "hard"]
Settings = TypeVar("Settings", bound="TaskSettings")


class TaskSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What every task has."""

    suite: Suite = "standard"
    control_hz: Annotated[float, Meta(ge=1, le=200)] = 10.0
    latency: Latency = 0.0  # the age of each image, s
    camera: Camera = Camera()

    # The field that fixes conditions of the world, in place of those that the suite draws.
    WORLD: ClassVar[str] = ""
    CONDITIONS: ClassVar[Any] = Struct  # a struct, whose `drawn(seed, suite)` makes one
    IN_ANY_SCENE: ClassVar[tuple[str, ...]] = ()  # the conditions that are not the world's own

    def __post_init__(self) -> None:
        if self.WORLD:
            self.conditions(0)

    def conditions(self, seed: int) -> Any:
        drawn = msgspec.structs.asdict(self.CONDITIONS.drawn(seed, self.suite))
        return msgspec.convert(drawn | getattr(self, self.WORLD), self.CONDITIONS)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise ValueError(f"a parameter cannot be {value!r}")


def dotted_keys(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield prefix + key
        if isinstance(value, Mapping):
            yield from dotted_keys(value, f"{prefix}{key}.")


def checked(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    given = msgspec.to_builtins(given, enc_hook=_plain)
    known = [
        *dotted_keys(msgspec.to_builtins(kind())),
        *(f"{kind.WORLD}.{name}" for name in kind.CONDITIONS.__struct_fields__),
    ]
    for key in dotted_keys(given):
        if key not in known and not key.startswith("model.class_map."):
            close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(
                key, known, 1
            )
            hint = f"did you mean {close[0]}?" if close else f"there are: {', '.join(known)}"
            raise ValueError(f"unknown parameter {key!r}; {hint}")
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad parameter: {str(error).replace('`$.', '`')}") from error
