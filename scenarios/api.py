"""Run a scenario from Python, or from a notebook."""

import hashlib
import html
import json
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd
from platformdirs import user_cache_path

Tested = str | PathLike[str] | Callable[..., Any]
LOADER = """import pickle, sys
from pathlib import Path

sys.path[:] = {path!r}
model = pickle.loads(Path(__file__).with_suffix(".bin").read_bytes())
"""


@dataclass(frozen=True)
class Result:
    """A finished run. `Result(folder)` opens any."""

    folder: Path

    @cached_property
    def record(self) -> dict[str, Any]:
        """`run.json`."""
        return dict(json.loads(Path(self.folder, "run.json").read_bytes()))

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each system and metric, with its value and interval."""
        systems = self.record["systems"].items()
        rows = [
            {"system": system, "metric": name, **each}
            for system, own in systems
            for name, each in own.items()
        ]
        return pd.DataFrame(rows).set_index(["system", "metric"])

    @property
    def worlds(self) -> pd.DataFrame:
        """A row for each system and seed, and a column for each metric."""
        seeds = self.record["config"]["seeds"]
        frames = {
            name: pd.DataFrame(own, seeds, dtype=float)
            for name, own in self.record["per_world"].items()
        }
        return pd.concat(frames, names=["system", "seed"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            path.stem: pd.read_csv(path)
            for path in sorted(Path(self.folder, "tables").glob("*.csv"))
        }

    @property
    def errors(self) -> list[str]:
        return list(self.record["errors"])

    def _repr_html_(self) -> str:
        page = html.escape(Path(self.folder, "report.html").read_text("utf-8"))
        return (
            f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 45rem; border:'
            ' 0"></iframe>'
        )


def _source(tested: Tested) -> str:
    """An object in memory goes into a file in the user's cache, for other processes to load."""
    if not callable(tested):
        return str(tested)
    try:
        content = cloudpickle.dumps(tested)
    except Exception as error:  # an object's own hooks may raise anything
        raise ValueError(
            f"{tested!r} cannot be sent to another process ({error}); give it as FILE.py:OBJECT"
        ) from error
    name = re.sub(r"\W", "", getattr(tested, "__name__", type(tested).__name__))
    digest = hashlib.sha256(content).hexdigest()
    file = user_cache_path("skyloop", appauthor=False) / "objects" / digest[:16] / f"{name}.py"
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.with_suffix(".bin").write_bytes(content)
    file.write_text(
        f"# {digest}\n" + LOADER.format(path=[str(Path(each).absolute()) for each in sys.path]),
        "utf-8",
    )
    return f"{file}:model"


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterable[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            text = json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())
            yield f"--set={prefix}{key}={text}"


def run(
    name: str | PathLike[str],
    model: Tested | Sequence[Tested] = (),
    agent: Tested | Sequence[Tested] = (),
    *,
    seeds: str | Iterable[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """`skyloop run`, with its options as keywords, and `settings` for `--set`.

    A model or an agent is a name, a file, a function, a class or a torch module, or a list of them.
    Bad input raises ValueError. A model's own errors are in the result.
    """
    arguments = [str(name), *_assignments(settings or {})]
    tested: dict[str, Any] = {"model": model, "agent": agent}
    for flag, given in tested.items():
        arguments += [
            f"--{flag}={_source(each)}"
            for each in (given if isinstance(given, list | tuple) else [given])
        ]
    options["seeds"] = seeds if isinstance(seeds, str | int | None) else ",".join(map(str, seeds))
    arguments += [
        f"--{key}" + f"={value}" * (value is not True)
        for key, value in options.items()
        if value is not None and value is not False
    ]
    # In a process of its own, so that it needs no `__main__` guard, and leaves this one's threads
    # alone.
    command = [sys.executable, "-P", "-X", "utf8", "-m", "scenarios.cli", "run", *arguments]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        last, folder = deque([""], maxlen=1), None
        try:
            for line in process.stdout or ():
                print(line, end="", file=sys.stderr)
                last.append(line.strip())
                folder = (
                    Path(line.removeprefix("Report: ").strip()).parent
                    if line.startswith("Report: ")
                    else folder
                )
        except KeyboardInterrupt:
            process.terminate()
            raise
    if process.returncode > 1 or folder is None:
        raise ValueError(last[0].removeprefix("error: "))
    return Result(folder.absolute())
