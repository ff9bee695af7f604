"""`python -m benchmarks [NAME...] [--json]`. Run nothing else meanwhile."""

from importlib import import_module
from typing import Annotated, Literal, get_args

import cyclopts
import msgspec

from scenarios.harness.tables import Table, to_markdown
from scenarios.harness.terminal import working

Name = Literal["camera", "loop", "models", "fusion", "airsim"]


def main(*names: Name, as_json: Annotated[bool, cyclopts.Parameter(name="--json")] = False) -> None:
    """Time Skyloop beside its peers. Needs the benchmarks extra, and Mesa's EGL."""
    results = []
    for name in names or get_args(Name):
        with working(f"Timing: {name}"):
            results += import_module(f"benchmarks.{name}").measure()
    rows = [
        [
            r.work,
            f"{r.ours:,.0f} {r.unit}",
            r.peer,
            f"{r.theirs:,.1f}",
            f"{r.ours / r.theirs:,.1f}×",
            r.note,
        ]
        for r in results
    ]
    table = Table("speed", "Speed", ["Work", "Skyloop", "Peer", "Its rate", "Ratio", "Note"], rows)
    print(msgspec.json.encode(results).decode() if as_json else to_markdown(table))


if __name__ == "__main__":
    cyclopts.run(main)
