"""Running tasks on several cores, with a prompt stop."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from threading import Event
from typing import TypeVar

from oneprior.errors import OnePriorError

Task = TypeVar("Task")
Result = TypeVar("Result")


def workers(n_jobs: int) -> int:
    """The number of threads: n_jobs itself, or -1 for every core, -2 for all but one."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise OnePriorError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(n_jobs) if n_jobs > 0 else max(1, (cores or 1) + 1 + int(n_jobs))


def run(
    work: Callable[[Task, Event], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], None],
    threads: int,
) -> None:
    """Collect the tasks' results in order. The event tells running tasks to give up."""
    stopped = Event()
    pool = ThreadPoolExecutor(threads)
    each = pool.map if threads > 1 and len(tasks) > 1 else map
    try:
        for result in each(lambda task: work(task, stopped), tasks):
            collect(result)
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
