"""What a run is asked to do."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

MAX_SEEDS = 100_000
MAX_SEED = 2**31 - 1


def parse_seeds(text: str) -> list[int]:
    """Numbers and ranges, as in `0-19` or `3,7,10-12`."""
    seeds: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,10})\s*(?:-\s*(\d{1,10})\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not first <= last <= MAX_SEED:
            raise ValueError(
                f"--seeds {text!r} is not like 0-19 or 3,7,10-12, rising and below 2**31"
            )
        if len(seeds) + last - first >= MAX_SEEDS:
            raise ValueError(f"--seeds {text} is more than the limit of {MAX_SEEDS:,} worlds")
        seeds.update(range(first, last + 1))
    return sorted(seeds)


def parse_assignment(text: str) -> dict[str, Any]:
    """`camera.width=64` as nested dictionaries. A value that is not TOML is a string."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise ValueError(f"--set {text!r} is not KEY=VALUE")
    try:
        nested = tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        nested = value
    for name in reversed(key.split(".")):
        nested = {name: nested}
    return dict(nested)


def merged(layers: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Later layers win, key by key."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged([result[key], value]) if both_tables else value
    return result
