"""The one table writer: CSV, Markdown, LaTeX and the terminal. Text stays text in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import rich.box
import rich.table
from rich.text import Text

from scenarios.harness.records import write_csv
from scenarios.harness.statistics import Metric

Cell = Metric | str | None

ABSENT = "–"
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "–": "--", "†": r"\dag{}", "°": r"\textdegree{}", "×": r"\texttimes{}",
} | {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}  # fmt: skip


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def shown(cell: Cell) -> tuple[str, str]:
    """A cell's text, and its interval's."""
    if not isinstance(cell, Metric):
        return ABSENT if cell is None else " ".join(cell.split()), ""
    factor, digits, unit = {
        "fraction": (100, 1, "%"),
        "m": (1, 3, " m"),
        "m/s": (1, 2, " m/s"),
        "s": (1, 1, " s"),
        "ms": (1, 2, " ms"),
        "px": (1, 2, " px"),
        "ratio": (1, 2, "×"),
    }.get(cell.unit, (1, 2, ""))
    value = f"{cell.value * factor:.{digits}f}{unit}"
    if cell.low is None or cell.high is None:
        return value, ""
    dash = " to " if cell.low < 0 else "–"
    return value, f"{cell.low * factor:.{digits}f}{dash}{cell.high * factor:.{digits}f}"


def in_words(cell: Cell) -> str:
    value, interval = shown(cell)
    return f"{value} ({interval})" if interval else value


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def markdown_code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def to_markdown(table: Table) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return "| " + " | ".join(markdown_text(in_words(cell)) for cell in cells) + " |\n"

    body = line(table.header) + "|---" * len(table.header) + "|\n" + "".join(map(line, table.rows))
    return body + (f"\n{markdown_text(table.note)}\n" if table.note else "")


def to_latex(table: Table) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return (
            " & ".join(in_words(cell).translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"
        )

    lines = [
        " ".join(f"% {table.title}. {table.note}".split()),
        r"\begin{tabular}{l" + "r" * (len(table.header) - 1) + "}",
        r"\toprule", line(table.header), r"\midrule", *map(line, table.rows), r"\bottomrule",
        r"\end{tabular}",
    ]  # fmt: skip
    return "\n".join(lines) + "\n"


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return re.sub(r"^(?=\s*[=+\-@])(?!-[\d.]+$)", "'", text)


def _csv_columns(name: str, cells: Sequence[Cell]) -> dict[str, list[object]]:
    """A column of metrics becomes three of plain numbers. Rates are fractions of 1."""
    if any(isinstance(cell, Metric) for cell in cells):
        return {
            f"{_inert(name)} {part}".removesuffix(" value"): [
                getattr(cell, part, None) for cell in cells
            ]
            for part in ("value", "low", "high")
        }
    return {_inert(name): [_inert(str(cell or "")) for cell in cells]}


def write_table(table: Table, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    columns: dict[str, list[object]] = {}
    for index, name in enumerate(table.header):
        columns |= _csv_columns(name, [row[index] for row in table.rows])
    write_csv(folder / f"{table.name}.csv", list(columns), zip(*columns.values(), strict=True))
    (folder / f"{table.name}.md").write_text(to_markdown(table), encoding="utf-8")
    (folder / f"{table.name}.tex").write_text(to_latex(table), encoding="utf-8")


def to_terminal(table: Table) -> rich.table.Table:
    result = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.header):
        result.add_column(Text(name), justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        result.add_row(*(Text(shown(cell)[0]) for cell in row))
    return result
