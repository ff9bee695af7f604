"""Ten times the work, and two workers against one. Each is a whole command."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.commands import SKYLOOP, skyloop
from benchmarks.loop import simulated_per_second
from benchmarks.timing import Result

MOST_TIME, MOST_MEMORY = 12, 1.15  # for ten times the work
FOREST = "run forest_trail --agent=best --set=views=3 --out=run"
SHORT = f"{FOREST} --set=forest.length_m=10"


def _cost(command: str) -> tuple[float, float]:
    """Seconds, and the peak MB of all its processes together."""
    with TemporaryDirectory() as folder:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([SKYLOOP, *command.split()], cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
    if process.returncode:
        raise ChildProcessError(f"skyloop {command} failed")
    return time.perf_counter() - started, peak / 1e6


def _tenfold(what: str, usual: str, tenfold: str, is_flat: bool = True) -> Iterator[Result]:
    (time_s, memory), (more_s, more_memory) = _cost(usual), _cost(tenfold)
    work = f"Ten times the {what}"
    yield Result(work, "s", more_s, f"{MOST_TIME} times the usual", MOST_TIME * time_s, 1)
    yield Result(work, "MB", more_memory, "the usual", memory, 1 / MOST_MEMORY if is_flat else None)


def _two_workers() -> Result:
    """One worker is held to one core, where it would otherwise render on both."""
    this = psutil.Process()
    rates, cores = [], this.cpu_affinity()
    for workers in (2, 1):
        this.cpu_affinity(cores[:workers])
        rates.append(simulated_per_second("forest_trail", "paper", 10, workers))
    this.cpu_affinity(cores)
    return Result("Two workers", "simulated s/s", rates[0], "one", rates[1], 1.8)


def measure() -> Iterator[Result]:
    trail = f"{FOREST} --seeds=0 --set=forest.length_m="
    yield from _tenfold("trail: 2 km", f"{trail}200", f"{trail}2000", is_flat=False)
    yield from _tenfold("episodes: 80", f"{SHORT} --seeds=1-8", f"{SHORT} --seeds=1-80")
    with TemporaryDirectory() as folder:
        usual, large = Path(folder, "usual"), Path(folder, "large")
        skyloop("dataset", "forest_trail", "--out", usual, "--worlds=2", "--images=300")
        for copy in range(10):
            for world in usual.glob("1*"):
                shutil.copytree(world, large / f"{world.name}{copy}")
        score = "evaluate forest_trail --data="
        yield from _tenfold("images: 6,000", f"{score}{usual}", f"{score}{large}")
    yield _two_workers()
