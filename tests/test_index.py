"""`skyloop run all`, and the page over its reports."""

import json
import shutil
from pathlib import Path

import pytest

from scenarios import SCENARIOS
from scenarios.harness.claims import claim_verdict, verdicts_in
from scenarios.harness.statistics import Metric
from scenarios.harness.tables import Table, write_table

RESULTS = Path(__file__).parents[1] / "results"


def test_verdicts_are_read_back_from_a_run(tmp_path):
    leads = [
        Metric(low + 0.01, low, low + 0.02, 9, "fraction", "higher") for low in (0.01, -0.01, -0.05)
    ]
    said = [claim_verdict("A (1.5 m) beats B & C", lead, "its lead") for lead in leads]
    write_table(
        Table("t", "T", ["a"], [["b"]], "First. " + "".join(said) + "Last (x)."),
        tmp_path / "tables",
    )
    assert verdicts_in(tmp_path) == [each.strip() for each in said]
    for sentence, verdict in zip(said, ("holds", "is not borne out", "fails"), strict=True):
        assert f" {verdict} here" in sentence


def test_the_index_puts_each_claim_beside_the_reference_runs_figure(skyloop):
    for name in SCENARIOS:
        shutil.copytree(RESULTS / name / "tables", Path("all", name, "tables"))
        shutil.copy(RESULTS / name / "run.json", Path("all", name))
    assert skyloop("report", "all")[0] == 0
    page = Path("all/index.md").read_text("utf-8")
    miou = json.loads((RESULTS / "field_road/run.json").read_bytes())["metrics"]["miou"]["value"]
    assert f"| MIoU | 74.2% | {miou:.1%} (" in page
    assert page == (RESULTS / "index.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--set=forest.length_m=20", "unknown parameter 'forest'"),
        ("--model=2cdnn", "'2cdnn' is none of"),
        ("--backend=airsim://127.0.0.1:1", "a scene serves one scenario"),
    ],
)
def test_what_does_not_suit_every_scenario_is_refused_before_any_flies(skyloop, option, cause):
    status, _, errors = skyloop("run", "all", "--agent=blind", option)
    assert (status, cause in errors) == (2, True), errors
    assert not Path("results").exists()
