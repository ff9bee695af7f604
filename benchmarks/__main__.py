"""`python -m benchmarks [NAME...] [--json]`. Run nothing else meanwhile."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import Annotated, Literal, get_args

import cyclopts
import msgspec

from benchmarks.timing import Result
from scenarios.harness.tables import Cell, Table, to_markdown
from scenarios.harness.terminal import working

Name = Literal[
    "camera", "physics", "models", "loop", "starting", "training", "scaling", "fusion", "airsim"
]
WITH_PEERS = ("camera", "physics", "scaling", "fusion")
ROOT = Path(__file__).parents[1]
PEERS = ROOT / ".venv-peers"
MEASURE = """
import importlib, sys, msgspec
results = list(importlib.import_module("benchmarks." + sys.argv[1]).measure())
print("\\n" + msgspec.json.encode(results).decode())
"""


def _peers_python() -> str:
    """Peers bring JAX, MuJoCo and more, so they get an environment of their own."""
    python = str(Path(sysconfig.get_path("scripts", "venv", {"base": str(PEERS)}), "python"))
    if not (PEERS / "installed").exists():
        with working(f"Installing the peers into {PEERS.name}"):
            venv.create(PEERS, with_pip=True)
            install = ["-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", ".[benchmarks]"]
            subprocess.run([python, *install], cwd=ROOT, stdout=sys.stderr, check=True)
        (PEERS / "installed").touch()
    return python


def _measure(name: Name) -> list[Result]:
    """In a new process, so that no benchmark inherits another's threads or caches."""
    python = _peers_python() if name in WITH_PEERS else sys.executable
    with working(f"Timing: {name}"):
        done = subprocess.run([python, "-c", MEASURE, name], cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"{done.stderr.decode()}\nerror: the {name} benchmark failed")
    last = next(line for line in done.stdout.splitlines()[::-1] if line.startswith(b"[{"))
    return msgspec.json.decode(last, type=list[Result])


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _row(result: Result) -> list[Cell]:
    target = result.target
    return [
        result.work,
        f"{_number(result.ours)} {result.unit}",
        f"{result.peer}: {_number(result.theirs)}",
        f"{_number(result.ratio)}×",
        f"{target:.2g}×" + ", missed" * (result.ratio < target) if target else None,
        result.note,
    ]


def main(*names: Name, as_json: Annotated[bool, cyclopts.Parameter(name="--json")] = False) -> None:
    """Time Skyloop beside its peers. Needs the torch extra, and Mesa's EGL."""
    results = [result for name in names or get_args(Name) for result in _measure(name)]
    if as_json:
        rows = [msgspec.structs.asdict(each) | {"ratio": each.ratio} for each in results]
        print(msgspec.json.encode(rows).decode())
    else:
        header = ["Work", "Skyloop", "Against", "Ratio", "Target", "Note"]
        print(to_markdown(Table("speed", "Speed", header, list(map(_row, results)))))


if __name__ == "__main__":
    cyclopts.run(main)
