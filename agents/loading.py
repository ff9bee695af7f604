"""Load a user's model or agent from `FILE.py:OBJECT`, in a process of its own.

Whatever it then does, raising, hanging or dying, is that model's error and no more.
"""

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

LOADING_S = 600.0


class ModelError(Exception):
    """The user's code failed. A note on the error holds its own traceback."""


class ModelLostError(ModelError):
    """It hung, or its process died."""


def split_source(source: str) -> tuple[Path, str]:
    """The file, and the object's name or "". A Windows drive's colon is no separator."""
    file, _, name = source.rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(source), "")


def _stop(process: "subprocess.Popen[bytes]", folder: tempfile.TemporaryDirectory[str]) -> None:
    process.kill()
    with suppress(OSError), process:  # closes its pipes, and waits
        pass
    folder.cleanup()


class _Process:
    def __init__(self, threads: int) -> None:
        folder = tempfile.TemporaryDirectory(prefix="skyloop-")
        self._last_words = Path(folder.name, "fault.txt")
        command = [
            sys.executable,
            "-P",
            "-u",
            str(Path(__file__).with_name("host.py")),
            str(self._last_words),
        ]
        budget = {"OMP_NUM_THREADS": str(threads)} | dict(os.environ)
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=budget
        )
        self.stop = weakref.finalize(self, _stop, self._process, folder)

    def _lost(self, timeout_s: float) -> ModelLostError:
        code = self._process.wait()
        trace = self._last_words.read_text(errors="replace") if self._last_words.exists() else ""
        has_hung = trace.startswith("Timeout")
        error = ModelLostError(
            f"it gave no answer within the timeout of {timeout_s:g} s"
            if has_hung
            else f"its process died, with exit code {code}"
        )
        error.add_note(trace)
        return error

    def request(self, method: str, timeout_s: float, *arguments: Any) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            pickle.dump((method, arguments, timeout_s), requests, protocol=5)
            requests.flush()
            answer, trace = pickle.load(replies)
        except BaseException as cause:  # after Ctrl-C too, its answer would be out of step
            error = self._lost(timeout_s) if isinstance(cause, EOFError | OSError) else cause
            self.stop()
            raise error from None
        if trace:
            error = ModelError(answer)
            error.add_note(trace)
            raise error
        return answer


_processes: dict[tuple[Path, str, bytes], _Process] = {}  # kept, since torch is slow to import


def stop_processes() -> None:
    while _processes:
        _processes.popitem()[1].stop()


class Hosted:
    """Stands in for the user's object."""

    def __init__(self, process: _Process, timeout_s: float, has: dict[str, bool]) -> None:
        self._process, self._timeout_s, self._has = process, timeout_s, has
        self.is_network = has["is_network"]

    def __call__(self, given: Any) -> Any:
        return self._process.request("call", self._timeout_s, given)

    def _ask(self, method: str) -> Any:
        return self._process.request("ask", self._timeout_s, method) if self._has[method] else []

    def reset(self) -> None:
        self._ask("reset")

    def reports(self) -> Any:
        return self._ask("reports")


def load_object(source: str, timeout_s: float, threads: int = 1) -> Hosted:
    path, name = split_source(source)
    if not name:
        raise ValueError(f"name the object in {path}, as in {path}:predict")
    key = path.resolve(), name, hashlib.sha256(path.read_bytes()).digest()
    if key not in _processes or not _processes[key].stop.alive:
        _processes[key] = _Process(threads)
    try:
        has = _processes[key].request("load", max(LOADING_S, timeout_s), key[0], name)
    except ModelError as error:
        raise ValueError(f"could not load {source}: {error}") from error
    return Hosted(_processes[key], timeout_s, has)
