"""The process that a user's Python file runs in.

It is started as a script and imports nothing of Skyloop's, so the file's neighbours may have any
names. It answers pickled requests from the process that started it, on its standard streams.
"""

import faulthandler
import importlib.util
import inspect
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np


def plain(value: Any) -> Any:
    """Arrays and built-in containers, which the other side can read without the user's classes."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        return (value.float() if value.is_floating_point() else value).numpy()
    if hasattr(getattr(value, "boxes", None), "data"):  # one of Ultralytics's results
        return plain(value.boxes.data)
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if value is None or type(value).__module__.split(".")[0] in ("builtins", "perception"):
        return value
    if (array := np.asarray(value)).dtype == object:
        raise TypeError(f"it returned a {type(value).__name__}, which is not numbers")
    return array


def _as_outputs(answer: Any) -> list[np.ndarray]:
    """A torch module's answer, as an ONNX graph would give it."""
    first = answer[0] if isinstance(answer, list | tuple) else answer
    if isinstance(first, dict) and {"boxes", "scores", "labels"} <= first.keys():
        return [np.column_stack([first["boxes"], first["scores"], first["labels"]])]
    if isinstance(first, dict):
        return list(first.values())[:1]
    return list(answer) if isinstance(answer, list | tuple) else [answer]


@cache
def _module(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    sys.path.insert(0, str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


class Guest:
    found: Any
    torch: Any

    def load(self, path: Path, name: str) -> dict[str, bool]:
        """A class is instantiated, with no arguments."""
        if not hasattr(module := _module(path), name):
            raise LookupError(f"{path} has no {name}")
        found = getattr(module, name)
        self.found = found = found() if inspect.isclass(found) else found
        if not callable(found):
            raise TypeError(f"it is a {type(found).__name__}, which cannot be called")
        self.torch = cast(Any, sys.modules.get("torch"))
        self.is_network = bool(self.torch) and isinstance(self.found, self.torch.nn.Module)
        if self.is_network:
            self.device = "cuda" if self.torch.cuda.is_available() else "cpu"
            self.torch.nn.Module.train(self.found.to(self.device), False)
        methods = {name: callable(getattr(self.found, name, None)) for name in ("reset", "reports")}
        return methods | {"is_network": self.is_network}

    def call(self, given: Any) -> Any:
        if not self.is_network:
            return plain(self.found(given))
        with self.torch.inference_mode():
            return _as_outputs(plain(self.found(self.torch.from_numpy(given).to(self.device))))

    def ask(self, method: str) -> Any:
        return plain(getattr(self.found, method)())


def _listen(stream: BinaryIO, requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)  # the other side has gone, and a model that hangs must not outlive it


def serve(last_words: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the user's code prints must not mix with our answers
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    guest, log = Guest(), last_words.open("w")
    faulthandler.enable(log)
    while True:
        method, arguments, timeout_s = requests.get()
        faulthandler.dump_traceback_later(timeout_s, file=log, exit=True)
        try:
            reply = pickle.dumps((getattr(guest, method)(*arguments), None), protocol=5)
        except BaseException as error:  # the user's code may raise anything
            reply = pickle.dumps((f"{type(error).__name__}: {error}", traceback.format_exc()))
        faulthandler.cancel_dump_traceback_later()
        outgoing.write(reply)
        outgoing.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
