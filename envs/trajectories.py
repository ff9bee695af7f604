"""Read a trajectory file: `airsim_rec.txt`, TUM, KITTI, EuRoC, or CSV with a header."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

MAX_BYTES = 1_000_000_000
MAX_METRES = 1e7
HEADER_WITHIN = 50  # lines; a title may stand above it
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0! and the like
NUMBER = r"[-+]?\d*[.,]?\d+\.?([eE][-+]?\d+)?"
NAMES = {
    "x": ("x", "north", "pos_x", "position_x", "tx", "p_rs_r_x"),
    "y": ("y", "east", "pos_y", "position_y", "ty", "p_rs_r_y"),
    "z": ("z", "down", "pos_z", "position_z", "tz", "p_rs_r_z"),
    "width": ("width", "trail_width"),
    "time": ("t", "time", "timestamp", "time_stamp", "stamp"),
    "vehicle": ("vehiclename",),
}
UNITS = {
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    "km": 1e3,
    "ft": 0.3048,
    "s": 1.0,
    "sec": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}
HEADLESS = {8: "t x y z qx qy qz qw", 12: "r r r x r r r y r r r z"}  # TUM and KITTI
EPOCH_UNITS = ((1e17, 1e-9), (1e14, 1e-6), (1e11, 1e-3))  # a date, told by its size

Up = Literal["z", "-z", "-y"]


@dataclass(frozen=True)
class Trajectory:
    positions: np.ndarray  # (n, 3), m, in the file's own axes
    times: np.ndarray | None = None  # (n,), s
    up: Up = "-z"  # as the format has it
    widths: np.ndarray | None = None  # (n,), m
    vehicles: np.ndarray | None = None  # (n,), each row's vehicle's name
    is_recording: bool = False  # AirSim's, and so about the vehicle's own origin


def _plain(cell: str) -> tuple[str, float | None]:
    """`North (m)`, `north_m` and `# north` are all `north`. With its unit, if it names one."""
    name = cell.strip(' #"\t').lower()
    unit = re.search(rf"[\s_]*[(\[]({'|'.join(UNITS)})[)\]]$|[\s_]({'|'.join(UNITS)})$", name)
    name = name[: unit.start()] if unit else name
    return name.strip().replace(" ", "_"), UNITS[unit[1] or unit[2]] if unit else None


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.lstrip("# ").split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _layout(path: Path, lines: list[str]) -> tuple[int, str, list[tuple[str, float | None]]]:
    """How many lines come before the data, the separator, and the columns' names and units."""
    filled = [
        index for index, line in enumerate(lines[: 20 * HEADER_WITHIN]) if line.strip(' \t;,|"')
    ][:HEADER_WITHIN]
    for index in filled:
        for separator in "\t;,| ":
            named = [_plain(cell) for cell in _cells(lines[index], separator)]
            if all(set(NAMES[axis]) & dict(named).keys() for axis in "xyz"):
                is_comment = separator != " " and lines[index].startswith("#")
                following = (
                    lines[later]
                    for later in filled
                    if later > index and not COMMENT.match(lines[later])
                )
                return (
                    index + 1,
                    (
                        " "
                        if is_comment and separator not in next(following, separator)
                        else separator
                    ),
                    named,
                )
    first = next((lines[index].split() for index in filled if not COMMENT.match(lines[index])), [])
    if len(first) in HEADLESS and all(re.fullmatch(NUMBER, cell) for cell in first):
        return 0, " ", [(name, None) for name in HEADLESS[len(first)].split()]
    raise ValueError(
        f"{path} is not a trajectory in UTF-8: it needs a header that names x, y and z (or north, "
        "east and down, or POS_X, POS_Y and POS_Z), since otherwise its columns could be anything; "
        "or TUM's 8 numbers a line, or KITTI's 12, between spaces"
    )


def _columns(path: Path, names: list[str]) -> dict[str, int]:
    columns = {}
    for meaning, spellings in NAMES.items():
        found = [index for index, name in enumerate(names) if name in spellings]
        if len(found) > 1:
            raise ValueError(f"{path} has {len(found)} columns that could be {meaning}; keep one")
        if found:
            columns[meaning] = found[0]
    return columns


def _numbers(
    path: Path, rows: dict[int, str], separator: str, columns: dict[str, int]
) -> dict[str, np.ndarray]:
    """`rows` are by line number. A comma is a decimal mark only where it is not the separator."""
    text = (
        "\n".join(rows.values()).replace("\u2212", "-").replace(f'{separator} "', f'{separator}"')
    )
    lines = (text if separator == "," else text.replace(",", ".")).split("\n")
    try:
        table = np.loadtxt(
            lines,
            delimiter=separator.strip(" ") or None,
            usecols=list(columns.values()),
            comments=None,
            quotechar='"',
            ndmin=2,
        )
        is_wrong = ~(
            np.abs(table) < [np.inf if name == "time" else MAX_METRES for name in columns]
        ).all(axis=1)
        row = int(is_wrong.argmax()) if is_wrong.any() else None
    except (
        ValueError
    ) as error:  # NumPy counts rows from 0 for a bad value, and from 1 for a missing one
        row = int(re.findall(r"at row (\d+)", str(error))[-1]) - ("column index" in str(error))
    if row is not None:
        number = list(rows)[row]
        raise ValueError(
            f"{path}, line {number}: {', '.join(columns)} must be numbers, and not"
            f" {rows[number][:80]!r}"
        )
    return dict(zip(columns, table.T, strict=True))


def read_trajectory(path: Path) -> Trajectory:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a trajectory")
    lines = (
        path.read_text(encoding="utf-8-sig", errors="replace").replace("\0", "\ufffd").split("\n")
    )
    try:
        skipped, separator, named = _layout(path, lines)
        names = [name for name, _ in named]
        columns = _columns(path, names)
        rows = {
            n: line
            for n, line in enumerate(lines[skipped:], skipped + 1)
            if line.strip(' \t;,|"') and not ("#" in line and COMMENT.match(line))
        }
        if not rows:
            raise ValueError(f"{path} has no positions")
        for number, line in rows.items():
            if line.count(separator) >= len(names) and any(
                (cells := _cells(line, separator))[len(names) :]
            ):
                raise ValueError(
                    f"{path}, line {number}: {len(cells)} values, for {len(names)} columns"
                )
        vehicle, first = columns.pop("vehicle", None), _cells(next(iter(rows.values())), separator)
        vehicles = (
            None
            if vehicle is None
            else np.array(
                [
                    "".join(_cells(line, separator)[vehicle : vehicle + 1]).strip()
                    for line in rows.values()
                ]
            )
        )
    except csv.Error as error:
        raise ValueError(f"{path} is not a trajectory: {error}") from error
    if "time" in columns and re.search(r"\d[:/]\d", "".join(first[columns["time"] :][:1])):
        del columns["time"]  # a date or a time of day, which no other file's clock would share
    values = _numbers(path, rows, separator, columns)
    units = {meaning: named[index][1] for meaning, index in columns.items()}
    is_recording = "pos_x" in names and "q_w" in names
    if "time" in values and not units["time"]:
        units["time"] = next(
            (unit for least, unit in EPOCH_UNITS if values["time"][0] > least),
            1e-3 if is_recording else 1.0,
        )
    values = {meaning: column * (units[meaning] or 1) for meaning, column in values.items()}
    up: Up = (
        "-z" if is_recording or "down" in names else "-y" if "r" in names and not skipped else "z"
    )
    positions = np.column_stack([values[axis] for axis in "xyz"])
    return Trajectory(
        positions, values.get("time"), up, values.get("width"), vehicles, is_recording
    )
