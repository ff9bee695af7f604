"""One page over the scenarios' reports, with each paper's claims beside what was measured."""

from pathlib import Path

import msgspec

from scenarios import SCENARIOS
from scenarios.harness.claims import verdicts_in
from scenarios.harness.folders import read_json
from scenarios.harness.records import Config
from scenarios.harness.report import Item, Link, Report, Section, Snapshot, write_report
from scenarios.harness.runner import RESULT
from scenarios.harness.scenario import find_scenario
from scenarios.harness.statistics import Metric
from scenarios.harness.tables import Cell, Table

PAGE = "index"
COLUMNS = ("The paper", "Its method here", "best")


class Stored(msgspec.Struct):
    config: Config
    systems: dict[str, dict[str, Metric]]
    errors: list[str]


def runs_in(folder: Path) -> list[str]:
    return [name for name in SCENARIOS if (folder / name / RESULT).exists()]


def _claims(name: str, stored: Stored) -> Table:
    scenario = find_scenario(name)
    systems = [stored.systems.get(each, {}) for each in (next(iter(scenario.models)), "best")]
    rows: list[list[Cell]] = [
        [what, figure, *(each.get(metric) for each in systems)]
        for what, figure, metric in scenario.published
    ]
    config = stored.config
    title = f"{len(config.seeds)} worlds of the {config.settings['suite']} suite"
    return Table(name, title, ["Measure", *COLUMNS], rows)


def _section(run: Path, claims: Table) -> Section:
    pictures = sorted(run.glob("episodes/best*/worst.jpg"))[:1]
    items: list[Item] = [Snapshot("What best saw in one episode.", path) for path in pictures]
    items += [claims, *verdicts_in(run)]
    if (run / "report.html").exists():
        items.append(Link("The whole report", f"{run.name}/report"))
    return Section(run.name, items)


def write_index(folder: Path) -> Report:
    runs = {name: read_json(folder / name / RESULT, Stored) for name in runs_in(folder)}
    claims = {name: _claims(name, stored) for name, stored in runs.items()}
    rows = [[f"{name}: {row[0]}", *row[1:]] for name, table in claims.items() for row in table.rows]
    report = Report(
        title="The five papers",
        subtitle="Each paper's claims, beside what was measured here, with 95% intervals.",
        verdict="Published figures come from the authors' real images, and are not comparable.",
        summary=Table("claims", "Claims", ["Measure", *COLUMNS], rows),
        sections=[_section(folder / name, table) for name, table in claims.items()],
        errors=[f"{name}: {error}" for name, stored in runs.items() for error in stored.errors],
    )
    write_report(report, folder, PAGE)
    return report
