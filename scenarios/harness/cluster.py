"""Run jobs on a Ray cluster. Its workers have Skyloop installed, and share no disk with us."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from agents.loading import split_source
from scenarios.harness.folders import whole_or_nothing
from scenarios.harness.jobs import Job, job_folder, run_job
from scenarios.harness.provenance import code_digest
from scenarios.harness.records import Config, Run
from scenarios.harness.scenario import find_scenario
from scenarios.harness.terminal import progress
from scenarios.harness.workers import budget_threads

SENT_SUFFIXES = {".py", ".onnx", ".data", ".pt", ".pth", ".safetensors", ".npy", ".npz"}
MOST_BYTES = 2_000_000_000
RETRIES = 3

Files = dict[str, bytes]  # by relative path


@dataclass(frozen=True)
class Parcel:
    """The user's files, and where each source lies among them."""

    digest: str
    files: Files
    sources: dict[str, str]


def _neighbours(file: Path) -> list[Path]:
    """The code and weights beside a Python file, and in the packages there."""
    if file.suffix.lower() != ".py":
        return [file, *file.parent.glob(f"{file.name}.data")]
    packages = [marker.parent for marker in file.parent.glob("*/__init__.py")]
    found = [*file.parent.iterdir(), *(path for package in packages for path in package.rglob("*"))]
    return [path for path in found if path.suffix.lower() in SENT_SUFFIXES and path.is_file()]


def pack(config: Config, more: Sequence[Path]) -> Parcel:
    paths, sources = dict[str, Path](), {}
    for source in {config.scenario, *(each.source for each in config.systems)}:
        file, name = split_source(source)
        if file.suffix:
            file, place = (
                file.resolve(),
                hashlib.sha256(bytes(file.resolve().parent)).hexdigest()[:8],
            )
            inside = (path.resolve() for path in more if path.resolve().is_relative_to(file.parent))
            paths |= {
                f"{place}/{path.relative_to(file.parent).as_posix()}": path
                for path in (*_neighbours(file), *inside)
            }
            sources[source] = f"{place}/{file.name}" + f":{name}" * bool(name)
    if outside := {path.resolve() for path in more} - set(paths.values()):
        raise ValueError(
            f"--send {outside.pop()} is not in a model's folder, so it has no place there"
        )
    if sum(path.stat().st_size for path in paths.values()) > MOST_BYTES:
        raise ValueError(
            f"the model's folder holds over {MOST_BYTES:,} bytes of code and weights, the limit to"
            " send"
        )
    files, digest = {name: paths[name].read_bytes() for name in sorted(paths)}, hashlib.sha256()
    for name, content in files.items():
        digest.update(name.encode() + content)
    return Parcel(digest.hexdigest(), files, sources)


def _unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        if not (path := folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"the cluster sent the file {name!r}, which lies outside its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@cache
def _home(
    digest: str, parcel: Any, code: str
) -> tuple[tempfile.TemporaryDirectory[str], dict[str, str]]:
    """On a worker, once."""
    import ray

    if code != code_digest():
        raise ValueError("a worker of the cluster has a different Skyloop installed")
    budget_threads(1)
    folder, opened = tempfile.TemporaryDirectory(prefix="skyloop-"), ray.get(parcel)
    _unpack(opened.files, Path(folder.name))
    return folder, {source: f"{folder.name}/{place}" for source, place in opened.sources.items()}


def _work(digest: str, parcel: list[Any], config: Config, job: Job) -> Files:
    _, moved = _home(digest, parcel[0], config.code)
    systems = {
        each: replace(each, source=moved.get(each.source, each.source)) for each in config.systems
    }
    with tempfile.TemporaryDirectory(prefix="skyloop-") as scratch:
        run = Run(Path(scratch), replace(config, systems=list(systems.values())))
        run_job(
            find_scenario(moved.get(config.scenario, config.scenario)),
            run,
            Job(job.system and systems[job.system], job.seed),
        )
        folder = job_folder(run, job)
        return {path.name: path.read_bytes() for path in folder.iterdir()}


class Cluster:
    def __init__(self, address: str, parcel: Parcel) -> None:
        if not find_spec("ray"):
            raise ValueError('--ray needs the ray extra: in the checkout, pip install ".[ray]"')
        self.address, self.parcel = address, parcel

    def run(self, tasks: Iterable[tuple[Run, Job]], count: int) -> None:
        """Each record is stored as it comes back. Ray runs a job again if its worker dies."""
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        import ray

        waiting, flying, done = iter(tasks), dict[Any, tuple[Run, Job]](), 0
        with (
            ray.init(self.address, logging_level=logging.ERROR),
            progress("Sweeping", count) as update,
        ):
            remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_work)
            parcel = ray.put(self.parcel)
            while done < count:
                room = max(2 * int(ray.cluster_resources().get("CPU", 0)), 2) - len(flying)
                for run, job in islice(waiting, max(room, 0)):
                    flying[remote.remote(self.parcel.digest, [parcel], run.config, job)] = run, job
                (ready,), _ = ray.wait(list(flying))
                try:
                    files = ray.get(ready)
                except ray.exceptions.RayError as error:
                    cause = getattr(error, "cause", error)
                    raise ChildProcessError(
                        f"a job failed on the cluster: {cause}. The same command resumes"
                    ) from error
                with whole_or_nothing(job_folder(*flying.pop(ready))) as draft:
                    _unpack(files, draft)
                update(done := done + 1)
