import csv

import numpy as np
import pytest
from scipy import stats

from scenarios.harness.config import merged, parse_assignment, parse_seeds
from scenarios.harness.folders import claim, whole_or_nothing
from scenarios.harness.following import score_following
from scenarios.harness.records import System, keyed
from scenarios.harness.statistics import bootstrap, success_rate
from scenarios.harness.tables import Table, write_table


@pytest.mark.parametrize(("wins", "count"), [(0, 20), (20, 20), (17, 20), (1, 1)])
def test_success_has_the_exact_interval(wins, count):
    metric = success_rate(np.arange(count) < wins)
    assert (metric.low, metric.high) == pytest.approx(stats.binomtest(wins, count).proportion_ci())


def test_the_bootstrap_agrees_with_scipy():
    values = np.random.default_rng(0).lognormal(size=40)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    ours = bootstrap(values, "m", "lower")
    assert (ours.low, ours.high) == pytest.approx(theirs, rel=0.03)
    assert bootstrap([0.3], "m", "lower").low is None


def follow(along, offset, events, ended="goal"):
    steps = {
        "time_s": np.arange(len(along)) * 10.0,
        "along_m": np.array(along, float),
        "offset_m": np.array(offset, float),
        "event": np.array(events),
    }
    return score_following(steps, ended, 100, ("collision", "off_trail"))


def test_dawdling_on_the_centre_line_does_not_lower_deviation():
    score = follow([0, 0, 0, 0, 25, 100], [0, 0, 0, 0, -2, 1], [""] * 5 + ["goal"])
    assert (score.deviation_mean_m, score.deviation_max_m) == (1.25, 2)
    assert score.deviation_rms_m == pytest.approx(1.75**0.5)
    assert (score.succeeded, score.completion, score.autonomy) == (True, 1, 1)


def test_an_intervention_costs_success_completion_and_six_seconds():
    score = follow([0, 30, 60, 100], [0] * 4, ["", "collision", "off_trail", "goal"])
    assert (score.succeeded, score.completion, score.collisions) == (False, 0.3, 1)
    assert score.autonomy == pytest.approx(1 - 12 / 30)
    stillborn = follow([0], [0.1], [""], "agent_error")
    assert (stillborn.succeeded, stillborn.errored, stillborn.autonomy) == (False, True, 0)


def test_text_stays_text_in_every_table(tmp_path):
    name = "=a_b|<i>&%\\x"
    write_table(
        Table("t", "T", ["System", "Success"], [[name, success_rate([True, False])]]), tmp_path
    )
    with (tmp_path / "t.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["System"], row["Success"], float(row["Success low"]) < 0.02) == (
        "'" + name,
        "0.5",
        True,
    )
    assert r"| =a\_b\|\<i\>\&%\\x | 50.0% (1.3–98.7) |" in (tmp_path / "t.md").read_text("utf-8")
    latex = (
        r"=a\_b\textbar{}\textless{}i\textgreater{}\&\%\textbackslash{}x & 50.0\% (1.3--98.7) \\"
    )
    assert latex in (tmp_path / "t.tex").read_text("utf-8")


def test_seeds_and_assignments():
    assert parse_seeds("3, 0-2,10 - 11,3") == [0, 1, 2, 3, 10, 11]
    for bad in ("", "5-2", "-1", "a", "0-999999999", "1.5", "9999999999"):
        with pytest.raises(ValueError, match="--seeds"):
            parse_seeds(bad)
    layers = map(parse_assignment, ["a.b=1", "a.c = snow", "a.b=[1, 2.5]", "d=true"])
    assert merged(list(layers)) == {"a": {"b": [1, 2.5], "c": "snow"}, "d": True}


def test_systems_with_like_names_get_their_own_folders():
    systems = keyed(System(name, "model", name) for name in ("Net", "net", "../..", "net_2"))
    assert [system.key for system in systems] == ["net", "net_2", "model", "net_2_2"]


def test_a_folder_serves_one_piece_of_work_at_a_time(tmp_path):
    with claim(tmp_path, "a.json", {"x": 1}), pytest.raises(ValueError, match="another process"):
        claim(tmp_path, "a.json", {"x": 1}).__enter__()
    with pytest.raises(ValueError, match="differs in: x"):
        claim(tmp_path, "a.json", {"x": 2}).__enter__()
    with pytest.raises(ValueError, match="not empty"):
        claim(tmp_path, "b.json", {}).__enter__()


def test_unfinished_work_leaves_no_record(tmp_path):
    with pytest.raises(KeyboardInterrupt), whole_or_nothing(tmp_path / "episode") as draft:
        (draft / "steps.csv").touch()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
