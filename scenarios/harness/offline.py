"""Put labelled images to models, with nothing steering."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

import agents
from agents.loading import ModelLostError
from scenarios.harness.episode import describe
from scenarios.harness.folders import write_json

Answer = TypeVar("Answer")
Interpreter = Callable[[Any, np.ndarray], Answer]  # from a model's output, and its image


def ask(model: agents.Model, image: np.ndarray, interpret: Interpreter[Answer]) -> Answer:
    """Each image stands alone, so a model with state is reset first."""
    try:
        agents.reset(model)
        return interpret(model(image.copy()), image)
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise ValueError(f"the model failed with {describe(error)}") from error


class Stopwatch:
    """`with stopwatch(name):` notes how long the work took, unless the name is empty."""

    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = {}

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            if name:
                self.seconds.setdefault(name, []).append(time.perf_counter() - started)


class Examiner(Generic[Answer]):
    """Asks a run's models about one world. A model's failure is recorded, and the rest go on."""

    def __init__(self, models: Mapping[str, agents.Model], interpret: Interpreter[Answer]) -> None:
        self.models, self.interpret = models, interpret
        self._failures: dict[str, tuple[str, str]] = {}
        self._lost: set[str] = set()
        self._seconds: dict[str, list[float]] = {key: [] for key in models}

    def ask(self, key: str, image: np.ndarray) -> Answer | None:
        if key in self._lost:
            return None
        started = time.perf_counter()
        try:
            answer = ask(self.models[key], image, self.interpret)
        except ValueError as error:
            self._failures.setdefault(key, (str(error), traceback.format_exc()))
            if isinstance(error.__cause__, ModelLostError | TimeoutError):  # each try would wait
                self._lost.add(key)
            return None
        self._seconds[key].append(time.perf_counter() - started)
        return answer

    def write(
        self, folder: Path, with_metadata: bool, stages: Mapping[str, list[float]] | None = None
    ) -> None:
        """`stages` has the seconds that other work took. Their names gain a leading slash."""
        seconds = self._seconds | {f"/{name}": each for name, each in (stages or {}).items()}
        write_json(folder / "errors.json", {key: text for key, (text, _) in self._failures.items()})
        for key, (_, trace) in self._failures.items():
            (folder / f"traceback-{key}.txt").write_text(trace, encoding="utf-8")
        times = {key: 1000 * float(np.median(each)) for key, each in seconds.items() if each}
        write_json(folder / "timing.json", times)
        if with_metadata:
            about = {key: getattr(model, "about", {}) for key, model in self.models.items()}
            write_json(folder / "models.json", about)
