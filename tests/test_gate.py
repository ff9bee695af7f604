"""`skyloop compare`, on runs whose scores are known."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import imageio_ffmpeg
import msgspec
import numpy as np
import pytest
from scipy import stats

from scenarios.harness.gate import PairedTest, Result, judge
from scenarios.harness.records import Config, System
from scenarios.harness.statistics import Metric

LANDING = Path(__file__).parents[1] / "examples" / "landing.py"
KINDS = {
    "deviation_rms_m": ("m", "lower"),
    "accuracy": ("fraction", "higher"),
    "success_rate": ("fraction", "higher"),
}


def result(errors=(), speed=2, **worlds):
    count = len(next(iter(worlds.values())))
    config = Config(
        "s",
        "e",
        list(range(count)),
        [System("m", "model", "m", "m")],
        {"speed": speed},
        "embedded",
        None,
        False,
        "",
    )
    metrics = {
        name: Metric(float(np.mean(values)), None, None, count, *KINDS.get(name, ("m", "lower")))
        for name, values in worlds.items()
    }
    return Result(
        1,
        config,
        metrics,
        {"m": {name: list(map(float, each)) for name, each in worlds.items()}},
        list(errors),
    )


@pytest.fixture
def compare(skyloop):
    def run(before, after, *options):
        for name, content in (("a", before), ("b", after)):
            Path(name).mkdir(exist_ok=True)
            Path(name, "run.json").write_bytes(msgspec.json.encode(content))
        return skyloop("compare", "a", "b", *options)

    return run


def test_the_tests_agree_with_scipys():
    losses = np.random.default_rng(0).normal(0.3, 1, 25)
    assert PairedTest(losses, False).p_value == pytest.approx(
        stats.ttest_1samp(losses, 0, alternative="greater").pvalue
    )
    flips = np.array([1] * 7 + [-1] * 2 + [0] * 11)
    assert PairedTest(flips, True).p_value == pytest.approx(
        stats.binomtest(7, 9, alternative="greater").pvalue
    )


def test_many_metrics_raise_no_more_false_alarms_than_one():
    rng, names = np.random.default_rng(0), [f"metric_{n}" for n in range(12)]
    codes = [
        judge(
            *(result(**{name: rng.normal(1, 0.3, 10) for name in names}) for _ in "ab"),
            dict.fromkeys(names, 0),
            {},
        ).exit_code
        for _ in range(150)
    ]
    assert codes.count(1) <= 12


def test_the_catchable_loss_is_caught_four_times_in_five():
    rng, base = np.random.default_rng(1), result(deviation_rms_m=np.ones(30))

    def judged(loss):
        return judge(base, result(deviation_rms_m=rng.normal(1 + loss, 0.5, 30)), {}, {})

    catchable = np.mean([judged(0).findings[0].catchable for _ in range(50)])
    assert 0.7 < np.mean([judged(catchable).exit_code == 1 for _ in range(200)]) < 0.9


def test_a_loss_fails_only_if_it_is_both_sure_and_large(compare, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    deviations = np.random.default_rng(0).uniform(0.1, 0.3, 20)
    base = result(deviation_rms_m=deviations, accuracy=np.full(20, 0.9))
    assert compare(base, base)[0] == 0
    assert (
        compare(base, result(deviation_rms_m=deviations * 1.08, accuracy=np.full(20, 0.885)))[0]
        == 0
    )
    assert compare(base, result(deviation_rms_m=deviations / 2, accuracy=np.full(20, 0.87)))[0] == 1
    worse = result(deviation_rms_m=deviations * 1.25, accuracy=np.full(20, 0.9))
    assert compare(base, worse, "--tolerance", "deviation_rms_m=30%")[0] == 0
    status, output, _ = compare(base, worse)
    assert status == 1 and f"skyloop replay b/episodes/m-{deviations.argmax()}" in output
    suite = ElementTree.parse("b/junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.find("testcase[failure]").get("name")) == (
        "1",
        "deviation_rms_m",
    )
    assert Path("summary.md").read_text("utf-8").count("## Regression") == 2


def test_too_few_worlds_say_how_many_it_needs(compare):
    status, output, _ = compare(result(success_rate=[1] * 8), result(success_rate=[0, 0] + [1] * 6))
    needed = int(output.split("It needs about ")[1].split(".")[0])
    assert status == 2 and 20 <= needed <= 40
    assert (
        compare(result(success_rate=[1] * needed), result(success_rate=np.arange(needed) % 4 > 0))[
            0
        ]
        == 1
    )
    assert compare(result(accuracy=[0.9]), result(accuracy=[0.1]))[0] == 2


def test_a_floor_holds_whatever_the_baseline_did(compare):
    base = result(accuracy=[0.7] * 5, deviation_rms_m=[0.3] * 5)
    assert compare(base, base, "--floor", "accuracy=70%", "--floor", "deviation_rms_m=0.31")[0] == 0
    assert compare(base, base, "--floor", "accuracy=0.8")[0] == 1
    assert compare(base, base, "--floor", "deviation_rms_m=0.2")[0] == 1
    assert (
        compare(base, base, "--floor", "accuracy=80")[0]
        == compare(base, base, "--floor", "acuracy=0.1")[0]
        == 2
    )


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (result(deviation_rms_m=[0.1] * 5), "lacks accuracy"),
        (result(accuracy=[1] * 5, errors=["m raised"]), "m raised"),
        (result(accuracy=[1] * 5, speed=1), "differ in speed"),
        (result(accuracy=[1] * 4), "differ in seeds"),
    ],
)
def test_these_never_pass(compare, run, cause):
    status, output, _ = compare(result(accuracy=[0.9] * 5), run)
    assert (status, cause in output) == (2, True)


def test_the_gates_command_replays_the_episode_and_a_report_is_rebuilt(skyloop):
    Path("off.py").write_text("def f(image): return 36, 32")
    for model, out in ((f"{LANDING}:brightest", "base"), ("off.py:f", "my run")):
        skyloop("run", LANDING, "--model", model, "--seeds=0-9", "--workers=1", "--out", out)
    command = next(
        line
        for line in skyloop("compare", "base", "my run")[1].splitlines()
        if "skyloop replay" in line
    )
    status, output, errors = skyloop(*shlex.split(command)[1:])
    assert (status, "differs" in errors) == (0, False)
    assert imageio_ffmpeg.count_frames_and_secs(output.removeprefix("Video: ").strip())[0] == 40
    Path("off.py").write_text("def f(image): return 0, 0")
    assert "has changed" in skyloop(*shlex.split(command)[1:])[2]

    page, record = (Path("my run", name).read_bytes() for name in ("report.html", "run.json"))
    for path in ("off.py", "my run/report.html"):
        Path(path).unlink()
    assert skyloop("report", "my run")[0] == 0
    assert (Path("my run/report.html").read_bytes(), json.loads(record)["format"]) == (page, 1)
