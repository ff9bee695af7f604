"""Turn `--model` and `--agent` into the systems that a run tests."""

import hashlib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from agents.loading import split_source
from scenarios.harness.records import System
from scenarios.harness.scenario import Scenario

Kind = Literal["model", "agent"]

BUILT_IN_AGENTS = ("paper", "best", "oracle", "blind")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def resolve_system(scenario: Scenario, kind: Kind, source: str) -> System:
    if (kind, source) == ("agent", "paper") and scenario.models:
        kind, source = "model", next(iter(scenario.models))
    if source in scenario.models:
        return System(source, "model", source, sha256=file_digest(scenario.models[source]))
    if kind == "agent" and source in scenario.sightless:
        return System(source, kind, source)
    path, name = split_source(source)
    if path.suffix.lower() in (".pt", ".pth", ".pkl", ".ckpt"):
        raise ValueError(
            f"{path} is a pickle, which Skyloop never loads. Export it, as with `yolo export"
            f" model={shlex.quote(str(path))} format=onnx` for Ultralytics or torch.onnx.export, or"
            " load it in a file of your own and give FILE.py:OBJECT"
        )
    if path.suffix.lower() not in {"model": (".py", ".onnx"), "agent": (".py",)}[kind]:
        names = [*scenario.models, "FILE.onnx"] if kind == "model" else BUILT_IN_AGENTS
        raise ValueError(f"--{kind} {source!r} is none of {', '.join(names)} or FILE.py:OBJECT")
    return System(
        f"{path.stem}:{name}" if name else path.stem, kind, source, sha256=file_digest(path)
    )


def resolve_systems(scenario: Scenario, asked: Sequence[tuple[Kind, str]]) -> list[System]:
    known = [*scenario.models, *scenario.sightless, *["paper"] * bool(scenario.models)]
    if not (asked := asked or [("agent", name) for name in BUILT_IN_AGENTS if name in known]):
        raise ValueError(f"{scenario.name} has no agent of its own: give --model or --agent")
    return list(dict.fromkeys(resolve_system(scenario, *each) for each in asked))
