"""Progress and messages. They go to standard error, so that results can be piped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.text import Text

LOG_EVERY_S = 15.0

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


@contextmanager
def working(description: str) -> Iterator[None]:
    """A spinner, for work that has no count."""
    if not console.is_terminal:
        say(description)
    with console.status(Text(description)):
        yield


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the count done. A log gets a line now and then, not a bar."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        logged_at = -LOG_EVERY_S

        def update(done: int) -> None:
            nonlocal logged_at
            bar.update(task, completed=done)
            if bar.disable and (done == total or time.monotonic() - logged_at > LOG_EVERY_S):
                logged_at = time.monotonic()
                say(f"{description}: {done} of {total}")

        yield update
