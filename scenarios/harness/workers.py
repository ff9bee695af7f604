"""Run jobs in worker processes, and budget every library's threads in one place."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

from envs.sim.threads import set_thread_count
from scenarios.harness.terminal import progress

Job = TypeVar("Job")

MAX_DEFAULT_WORKERS = 16  # each takes about 0.4 GB


def cores() -> int:
    return cv2.getNumberOfCPUs()


def budget_threads(rendering: int) -> None:
    """Only the renderer gets threads. The others' work is too small to share, and they spin."""
    set_thread_count(rendering)
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")


def _start_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    budget_threads(threads)

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def run_jobs(
    work: Callable[[Job], None],
    jobs: Iterable[Job],
    workers: int | None,
    description: str,
    count: int,
) -> None:
    """Call `work` on each job. It stores its own result, so an interruption loses none."""
    if not count:
        return
    workers = min(workers or min(cores(), MAX_DEFAULT_WORKERS), count)
    with progress(description, count) as update:
        update(0)
        if workers == 1:
            budget_threads(cores())
            for done, job in enumerate(jobs, 1):
                work(job)
                update(done)
            return
        others = set(multiprocessing.active_children())
        context = multiprocessing.get_context("spawn")
        threads = max(cores() // workers, 1)
        with ProcessPoolExecutor(workers, context, _start_worker, (threads,)) as pool:
            try:
                waiting, flying, done = iter(jobs), set[Future[None]](), 0
                # A few at a time, so that memory does not grow with the jobs.
                while flying := flying | {
                    pool.submit(work, job) for job in islice(waiting, 2 * workers - len(flying))
                }:
                    finished, flying = wait(flying, return_when=FIRST_COMPLETED)
                    for future in finished:
                        future.result()
                        update(done := done + 1)
            except BaseException as error:
                for worker in set(multiprocessing.active_children()) - others:
                    worker.terminate()
                if isinstance(error, BrokenProcessPool):
                    raise ChildProcessError(
                        "a worker process died, perhaps for want of memory; "
                        "the same command resumes, and --workers 1 needs least"
                    ) from error
                raise
