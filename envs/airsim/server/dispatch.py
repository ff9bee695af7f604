"""From a method's name and raw arguments to its result. Errors are worded as rpclib's are."""

from typing import Any

from envs.airsim import wire
from envs.airsim.dialects import ENDS_IN_EXTERNAL
from envs.airsim.server import (  # noqa: F401 - they register their methods
    cars,
    control,
    detections,
    images,
    moves,
    scenery,
    sensors,
    weather,
)
from envs.airsim.server.registry import METHODS
from envs.airsim.server.simulation import Simulation
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.structs import Name


class CallError(Exception):
    """Its text is the reply's error."""


def _in_airsims_form(sim: Simulation, name: str, arguments: list[Any]) -> list[Any]:
    """Cosys-AirSim's calls end differently. Its external cameras go by name alone."""
    ending = sim.dialect.last_arguments(name)
    if ending and arguments[-1] != ending[0]:
        raise ValueError(f"the last argument must be {ending[0]!r}; no other is served")
    return arguments[: len(arguments) - len(ending)] + [False] * (name in ENDS_IN_EXTERNAL)


def dispatch(sim: Simulation, name: str, arguments: list[Any]) -> Any:
    """The result, or a Future of it. Raises CallError."""
    method, dialect = METHODS.get(name), sim.dialect
    if method is None or method.only_in not in (None, sim.mode, dialect.name):
        raise CallError(
            f"rpclib: server could not find function '{name}' with argument count "
            f"{len(arguments)}. Skyloop does not serve it in {sim.mode} mode as {dialect.title}."
        )
    expected = len(method.kinds) - (name in ENDS_IN_EXTERNAL) + len(dialect.last_arguments(name))
    if len(arguments) != expected:
        raise CallError(
            f"rpclib: Function '{name}' was called with an invalid number of arguments. "
            f"Expected: {expected}, got: {len(arguments)}"
        )
    try:
        given = _in_airsims_form(sim, name, arguments) if dialect.is_cosys else arguments
        values = [
            sim.vehicle(wire.from_wire(value, Name, False))
            if kind is Vehicle
            else wire.from_wire(value, kind, dialect.structs_as_arrays)
            for value, kind in zip(given, method.kinds, strict=True)
        ]
        return method.handler(sim, *values)
    except (ValueError, OSError) as error:
        raise CallError(
            f"rpclib: function '{name}' (called with {len(arguments)} arg(s)) threw an exception. "
            f"The exception contained this information: {str(error)[:2000]}."
        ) from error
