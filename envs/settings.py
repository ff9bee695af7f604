"""Check users' parameters against a task's settings."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

FIRST_TRAINING_SEED = 1_000_000  # seeds below are for evaluation

Settings = TypeVar("Settings", bound=Struct)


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
    """A settings class lists any keys that its defaults leave out in `OPTIONAL_KEYS`."""
    given = msgspec.to_builtins(given, enc_hook=_plain)
    known = [*dotted_keys(msgspec.to_builtins(kind())), *getattr(kind, "OPTIONAL_KEYS", ())]
    for key in dotted_keys(given):
        if key not in known:
            close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(
                key, known, 1
            )
            hint = f"did you mean {close[0]}?" if close else f"there are: {', '.join(known)}"
            raise ValueError(f"unknown parameter {key!r}; {hint}")
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"bad parameter: {str(error).replace('`$.', '`')}") from error
