"""A class map: which of a user's labels stand for each of a scenario's classes."""

from collections.abc import Sequence
from pathlib import Path

from perception.toml_file import read_toml

IGNORE = 255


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


def read_class_map(path: Path, names: Sequence[str]) -> dict[str, int]:
    """From lines such as `road = [3, "#804080"]`. The labels under `ignore` map to IGNORE."""
    known = {name: index for index, name in enumerate(names)} | {"ignore": IGNORE}
    table = read_toml(path)
    nested = table.pop("classes", {})
    found: dict[str, int] = {}
    for name, labels in [*table.items(), *(nested.items() if isinstance(nested, dict) else ())]:
        if (index := known.get(name.strip().lower())) is None:
            raise ValueError(f"{path} names the class {name!r}; there are: {', '.join(known)}")
        for label in labels if isinstance(labels, list) else [labels]:
            if found.setdefault(label_key(label), index) != index:
                raise ValueError(f"{path} gives the label {label!r} to two classes")
    if not found:
        raise ValueError(f"{path} maps no labels; write lines such as {names[1]} = [1]")
    return found
