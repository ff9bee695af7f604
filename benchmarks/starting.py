"""What a user waits for before anything flies. Kernels are compiled already."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import gymnasium

from benchmarks.commands import skyloop
from benchmarks.timing import LIMIT, Result, once, seconds
from scenarios import SCENARIOS
from scenarios.harness.scenario import find_scenario

FIRST_STEP = """
import sys, gymnasium, envs
env = gymnasium.make(sys.argv[1])
env.reset(seed=0)
env.step(env.action_space.sample())
"""


def measure() -> Iterator[Result]:
    yield Result("skyloop --help", "s", seconds(partial(skyloop, "--help")), LIMIT, 0.5, 1)
    for name in SCENARIOS:
        identity = find_scenario(name).environment
        start = partial(subprocess.run, [sys.executable, "-c", FIRST_STEP, identity], check=True)
        yield Result(f"From Python's start to a step, {name}", "s", seconds(start, 2), LIMIT, 3, 1)
        with gymnasium.make(identity) as env:
            env.reset(seed=0)
            built = statistics.mean(once(partial(env.reset, seed=seed)) for seed in range(1, 5))
            again = statistics.median(once(env.reset) for _ in range(21))
        yield Result(f"A new world and its first frame, {name}", "s", built, LIMIT, 1, 1)
        yield Result(f"reset(), {name}", "ms", 1000 * again, LIMIT, 20, 1)
