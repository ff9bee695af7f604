"""Run jobs in worker processes, and budget every library's threads in one place."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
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
    work: Callable[[Job], None], jobs: Sequence[Job], workers: int | None, description: str
) -> None:
    """Call `work` on each job. It stores its own result, so an interruption loses none."""
    if not jobs:
        return
    workers = min(workers or min(cores(), MAX_DEFAULT_WORKERS), len(jobs))
    with progress(description, len(jobs)) as update:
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
                finished = as_completed([pool.submit(work, job) for job in jobs])
                for done, future in enumerate(finished, 1):
                    future.result()
                    update(done)
            except BaseException as error:
                for worker in set(multiprocessing.active_children()) - others:
                    worker.terminate()
                if isinstance(error, BrokenProcessPool):
                    raise ChildProcessError(
                        "a worker process died, perhaps for want of memory; "
                        "the same command resumes, and --workers 1 needs least"
                    ) from error
                raise
