"""Running tasks on several cores, or on the joblib backend that the caller has chosen."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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


def each(function: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """The function's result for each task, in order.

    >>> each(abs, [-1, 2, -3], threads=2)
    [1, 2, 3]
    """
    results: list[Result] = []
    run(lambda task, _: function(task), tasks, results.append, threads)
    return results


def run(
    work: Callable[[Task, Event], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], None],
    threads: int,
) -> None:
    """Collect the tasks' results in order. The event tells running tasks to give up.

    Inside a `joblib.parallel_config` block the tasks go to its backend, so they must pickle, and
    may be run more than once.
    """
    if len(tasks) > 1 and _backend_chosen():
        return _run_on_backend(work, tasks, collect)
    stopped = Event()
    pool = ThreadPoolExecutor(threads)
    mapping = pool.map if threads > 1 and len(tasks) > 1 else map
    try:
        for result in mapping(lambda task: work(task, stopped), tasks):
            collect(result)
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _backend_chosen() -> bool:
    """Whether the caller asked for anything but threads, which takes importing joblib."""
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return not getattr(get_active_backend(prefer="threads")[0], "supports_sharedmem", False)


def _run_on_backend(
    work: Callable[[Task, Event], Result], tasks: Sequence[Task], collect: Callable[[Result], None]
) -> None:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, jobs = get_active_backend()
    # With n_jobs=1, which is also joblib's default, it would run everything here.
    parallel = Parallel(
        n_jobs=jobs if jobs not in (None, 1) else -1,
        batch_size=1,
        return_as="generator" if backend.supports_return_generator else "list",
    )
    # Dask would scatter a large argument to one worker, and lose it if that worker died.
    for result in parallel(delayed(partial(_alone, work, task))() for task in tasks):
        collect(result)


def _alone(work: Callable[[Task, Event], Result], task: Task) -> Result:
    return work(task, Event())
