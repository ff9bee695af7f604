"""A class map: which of a user's labels stand for each of a scenario's classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from perception.toml_file import read_toml

IGNORE = 255
SYNONYMS = {
    "person": ("pedestrian", "people"),
    "bicycle": ("cyclist", "bike"),
    "van": ("minibus",),
    "truck": ("lorry",),
}


def label_key(label: object) -> str:
    """One spelling for each label: a number, a colour as #rrggbb, or a name."""
    if (
        isinstance(label, list)
        and len(label) == 3
        and all(type(c) is int and 0 <= c < 256 for c in label)
    ):
        return "#" + bytes(label).hex()
    text = " ".join(str(label).lower().split())
    return str(int(text)) if text.isdecimal() else text


def label_map(classes: Sequence[str]) -> dict[str, int]:
    """From our own names, and other people's usual ones, to a class's index."""
    return {
        label: index
        for index, name in enumerate(classes)
        for label in (name, *SYNONYMS.get(name, ()))
    }


def parse_class_map(
    table: Mapping[str, Any], names: Sequence[str], where: object
) -> dict[str, int]:
    """From lines such as `road = [3, "#804080"]`. The labels under `ignore` map to IGNORE."""
    known = {name: index for index, name in enumerate(names)} | {"ignore": IGNORE}
    found: dict[str, int] = {}
    for name, labels in table.items():
        if (index := known.get(name.strip().lower())) is None:
            raise ValueError(f"{where} names the class {name!r}; there are: {', '.join(known)}")
        for label in labels if isinstance(labels, list) else [labels]:
            if found.setdefault(label_key(label), index) != index:
                raise ValueError(f"{where} gives the label {label!r} to two classes")
    if not found:
        raise ValueError(f"{where} maps no labels; write lines such as {names[1]} = [1]")
    return found


def read_class_map(path: Path, names: Sequence[str]) -> dict[str, int]:
    table = read_toml(path)
    nested = table.pop("classes", {})
    return parse_class_map(table | (nested if isinstance(nested, dict) else {}), names, path)
