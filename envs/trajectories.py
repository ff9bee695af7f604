"""Read positions from a trajectory file: `airsim_rec.txt`, TUM, or CSV with a header."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MAX_BYTES = 300_000_000
HEADER_WITHIN = 50  # lines; a title may stand above it
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0! and the like
NAMES = {
    "x": ("x", "north", "pos_x", "position_x", "tx"),
    "y": ("y", "east", "pos_y", "position_y", "ty"),
    "z": ("z", "down", "pos_z", "position_z", "tz"),
    "width": ("width", "trail_width"),
    "vehicle": ("vehiclename",),
}


@dataclass(frozen=True)
class Trajectory:
    positions: np.ndarray  # (n, 3), NED, m
    widths: np.ndarray | None  # (n,), m
    vehicles: np.ndarray | None  # (n,), each row's vehicle's name
    is_recording: bool  # AirSim's, and so about the vehicle's own origin


def _plain(name: str) -> str:
    """`North (m)`, `north_m` and `# north` are all `north`."""
    return (
        re.sub(r"[\s_]*[(\[]m[)\]]$|[\s_]m$", "", name.strip(' #"\t').lower())
        .strip()
        .replace(" ", "_")
    )


def _cells(line: str, separator: str) -> list[str]:
    return (
        line.lstrip("# ").split()
        if separator == " "
        else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    )


def _layout(path: Path, lines: list[tuple[int, str]]) -> tuple[int, str, list[str]]:
    """How many lines come before the data, the separator, and the columns' names."""
    for index, (_, line) in enumerate(lines[:HEADER_WITHIN]):
        for separator in "\t;,| ":
            names = [_plain(cell) for cell in _cells(line, separator)]
            if all(set(NAMES[axis]) & set(names) for axis in "xyz"):
                return index + 1, separator, names
    first = next((line for _, line in lines if not line.startswith("#")), "")
    if re.fullmatch(r"([-+.\deE]+\s+){7}[-+.\deE]+", first.strip()):
        return 0, " ", ["t", "x", "y", "z", "qx", "qy", "qz", "qw"]
    raise ValueError(
        f"{path} is not a trajectory in UTF-8: it needs a header that names x, y and z "
        "(or north, east and down, or POS_X, POS_Y and POS_Z), or TUM's eight numbers a line"
    )


def _number(cell: str, separator: str) -> float:
    """A comma is a decimal mark only where it is not the separator."""
    value = float((cell if separator == "," else cell.replace(",", ".")).replace("\u2212", "-"))
    if not abs(value) < 1e7:
        raise ValueError(cell)
    return value


def read_trajectory(path: Path) -> Trajectory:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a trajectory")
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "\ufffd")
    lines = [
        (number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t;,|"')
    ]
    try:
        skipped, separator, names = _layout(path, lines)
        data = [
            (number, _cells(line, separator))
            for number, line in lines[skipped:]
            if not COMMENT.match(line)
        ]
    except csv.Error as error:
        raise ValueError(f"{path} is not a trajectory: {error}") from error
    columns = {}
    for meaning, spellings in NAMES.items():
        found = [index for index, name in enumerate(names) if name in spellings]
        if len(found) > 1:
            raise ValueError(f"{path} has {len(found)} columns that could be {meaning}; keep one")
        if found:
            columns[meaning] = found[0]
    if not data:
        raise ValueError(f"{path} has no positions")
    numeric = [key for key in ("x", "y", "z", "width") if key in columns]
    rows = []
    for number, cells in data:
        if any(cells[len(names) :]):
            raise ValueError(
                f"{path}, line {number}: {len(cells)} values, for {len(names)} columns"
            )
        try:
            rows.append([_number(cells[columns[key]], separator) for key in numeric])
        except (ValueError, IndexError) as error:
            raise ValueError(
                f"{path}, line {number}: {', '.join(numeric)} must be numbers ({error})"
            ) from error
    values, vehicle = np.array(rows), columns.get("vehicle")
    return Trajectory(
        positions=values[:, :3],
        widths=values[:, 3] if "width" in columns else None,
        vehicles=None
        if vehicle is None
        else np.array(["".join(cells[vehicle : vehicle + 1]).strip() for _, cells in data]),
        is_recording="pos_x" in names and "q_w" in names,
    )
