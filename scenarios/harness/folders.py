"""Output folders that can be resumed, and are never overwritten by different work."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

UNFINISHED = ".unfinished-"


def cache_folder() -> Path:
    return user_cache_path("skyloop", appauthor=False)


def unused_name(name: str) -> Path:
    """In this folder: the name itself, or else it with the first free number."""
    first = Path(name)
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in count(2))
    return next(path for path in chain([first], numbered) if not path.exists())


def write_json(path: Path, value: Any, indent: int = 2) -> None:
    """Atomically: a reader sees the old file or the new one."""
    draft = path.with_name(UNFINISHED + path.name)
    draft.write_bytes(msgspec.json.format(msgspec.json.encode(value), indent=indent) + b"\n")
    draft.replace(path)


def read_json(path: Path, kind: Any = dict) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def differences(old: Any, new: Any, name: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted(old.keys() | new.keys())
        return [d for key in keys for d in differences(old.get(key), new.get(key), key)]
    return [] if old == new else [name]


def _changes(path: Path, identity: Any) -> list[str]:
    return differences(read_json(path), msgspec.json.decode(msgspec.json.encode(identity)))


def holds(path: Path, identity: Any) -> bool:
    return not _changes(path, identity)


@contextmanager
def claim(folder: Path, marker: str, identity: Any) -> Iterator[None]:
    """Hold `folder`, as the home of the work that `identity` describes."""
    folder.mkdir(parents=True, exist_ok=True)
    _mark(folder, marker, identity)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"another process is writing to {folder}") from None
    try:
        yield
    finally:
        lock.release()


def _mark(folder: Path, marker: str, identity: Any) -> None:
    path = folder / marker
    if path.exists():
        if changed := _changes(path, identity):
            raise ValueError(
                f"{folder} holds other work, which differs in: {', '.join(changed)}. "
                "Choose another --out, or delete that folder"
            )
        return
    if any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Choose another --out")
    write_json(path, identity)


@contextmanager
def whole_or_nothing(folder: Path) -> Iterator[Path]:
    """Yields a draft folder, which takes the name `folder` only once it is complete."""
    draft = folder.with_name(UNFINISHED + folder.name)
    shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
    draft.mkdir(parents=True)
    try:
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
