"""A progress bar for long walks, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer

PATIENCE = 0.7  # seconds before a bar is worth showing


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that adds a share of the work to what is done."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda share: None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    # Nothing is done for some seconds only when the kernel is used for the first time.
    task = bar.add_task(f"{label} (the first long search compiles its kernel)", total=1)
    timer = Timer(PATIENCE, bar.start)
    timer.start()
    try:
        yield lambda share: bar.update(task, advance=share, description=label)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
