"""The table of methods. A handler's annotations say what its arguments must be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Method:
    handler: Callable[..., Any]
    kinds: tuple[Any, ...]  # of the arguments after the simulation
    only_in: str | None  # a mode, or a dialect's name


METHODS: dict[str, Method] = {}


def method(name: str, only_in: str | None = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        hints = get_type_hints(handler, include_extras=True)
        hints.pop("return", None)
        METHODS[name] = Method(handler, tuple(hints.values())[1:], only_in)
        return handler

    return register
