"""Write a report: one self-contained page, its Markdown twin, and each table and figure."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from perception.images import encode_image, read_image
from scenarios.harness.figures import Plot
from scenarios.harness.statistics import Metric
from scenarios.harness.tables import Table, markdown_text, shown, to_markdown, write_table

DPI = 110
PHOTOGRAPHIC_BYTES = 250_000  # a larger PNG holds photos, and goes into the page as JPEG


@dataclass(frozen=True)
class Snapshot:
    """A JPEG that an episode stored."""

    caption: str
    path: Path


@dataclass(frozen=True)
class Link:
    text: str
    page: str  # a relative path, with no suffix


Item = str | Table | Plot | Snapshot | Link


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    verdict: str
    summary: Table
    sections: Sequence[Section]
    errors: Sequence[str]
    hints: Sequence[str] = ()  # from the probe
    # By system, the one under test first; then by metric; then in the seeds' order.
    metrics: dict[str, dict[str, Metric]] = field(default_factory=dict)
    per_world: dict[str, dict[str, list[float | None]]] = field(default_factory=dict)
    headline: Mapping[str, str] = field(default_factory=dict)  # labels of the metrics to show first
    simulated_s: float = 0.0


def _data_uri(path: Path) -> str:
    content = path.read_bytes()
    kind = "png" if path.suffix == ".png" else "jpeg"
    if len(content) > PHOTOGRAPHIC_BYTES and kind == "png":
        content, kind = encode_image(read_image(path)), "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_report(report: Report, folder: Path, page: str = "report") -> None:
    for item in (item for section in report.sections for item in section.items):
        if isinstance(item, Table):
            write_table(item, folder / "tables")
        elif isinstance(item, Plot):
            (folder / "figures").mkdir(exist_ok=True)
            item.figure.savefig(folder / "figures" / f"{item.name}.png", dpi=DPI)
            item.figure.set_layout_engine("none")  # laid out already
            item.figure.savefig(
                folder / "figures" / f"{item.name}.pdf", metadata={"CreationDate": None}
            )

    def location(item: Plot | Snapshot) -> str:
        if isinstance(item, Plot):
            return f"figures/{item.name}.png"
        return item.path.relative_to(folder).as_posix()

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "shown": shown,
        "text": markdown_text,
        "markdown": to_markdown,
        "location": location,
        "embedded": lambda item: _data_uri(folder / location(item)),
    }
    templates.tests["table"] = lambda item: isinstance(item, Table)
    templates.tests["link"] = lambda item: isinstance(item, Link)
    for suffix in (".html", ".md"):
        text = templates.get_template(f"report{suffix}").render(report=report)
        (folder / f"{page}{suffix}").write_text(text, encoding="utf-8")
