"""Load a user's model or agent from `FILE.py:OBJECT`."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def split_source(source: str) -> tuple[Path, str]:
    """The file, and the object's name or "". A Windows drive's colon is no separator."""
    file, _, name = source.rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(source), "")


@cache
def _module(path: Path, _content: bytes) -> ModuleType:
    name = f"_skyloop_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for its neighbours; last, so that it shadows nothing
    exec(compile(_content, path, "exec"), module.__dict__)
    return module


def load_object(source: str) -> Callable[..., Any]:
    """A class is instantiated, with no arguments."""
    path, name = split_source(source)
    if not name:
        raise ValueError(f"name the object in {path}, as in {path}:predict")
    content = path.read_bytes()
    try:
        found = getattr(_module(path.resolve(), content), name)
        found = found() if inspect.isclass(found) else found
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        cause = (
            f"{path} has no {name}"
            if isinstance(error, AttributeError) and error.name == name
            else repr(error)
        )
        raise ValueError(f"could not load {source}: {cause}") from error
    if not callable(found):
        raise ValueError(f"{source} is a {type(found).__name__}, which cannot be called")
    return found
