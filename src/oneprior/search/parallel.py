"""Running tasks on several cores, with progress and a prompt stop."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from numbers import Integral
from threading import Event
from typing import TypeVar

from oneprior.errors import OnePriorError

PATIENCE = 0.5  # seconds before a progress bar is worth showing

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
    *,
    threads: int,
    label: str,
) -> None:
    """Collect the tasks' results in order. The event tells running tasks to give up."""
    stopped, started, advance = Event(), time.monotonic(), None
    with ExitStack() as stack:
        if threads > 1 and len(tasks) > 1:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(stopped.set)
            results = pool.map(lambda task: work(task, stopped), tasks)
        else:
            results = (work(task, stopped) for task in tasks)
        for done, result in enumerate(results, start=1):
            collect(result)
            if advance:
                advance(done)
            elif time.monotonic() - started > PATIENCE and sys.stderr and sys.stderr.isatty():
                advance = _progress_bar(stack, label, len(tasks))


def _progress_bar(stack: ExitStack, label: str, total: int) -> Callable[[int], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
    task = bar.add_task(label, total=total)
    return lambda done: bar.update(task, completed=done)
