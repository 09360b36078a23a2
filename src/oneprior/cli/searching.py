"""The options of every command that searches a space of models."""

import argparse
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from oneprior.cli import inputs
from oneprior.errors import OnePriorError

PATIENCE = 5  # seconds for a scheduler to answer, and then for it to have a worker


def add_models_to(parser: argparse.ArgumentParser, *, model_prior: str) -> None:
    """The options that a space needs even if it is always enumerated."""
    add = parser.add_argument
    add(
        "--model-prior",
        type=_name_or_number,
        default=model_prior,
        metavar="PRIOR",
        help="beta-binomial, uniform, or an inclusion probability (default: %(default)s)",
    )
    add("--top", type=int, default=10, metavar="N", help="models to list (default: %(default)s)")
    inputs.add_seed(parser)


def add_to(parser: argparse.ArgumentParser, *, model_prior: str) -> None:
    add_models_to(parser, model_prior=model_prior)
    add = parser.add_argument
    add("--method", default="auto", help="enumerate, sample, or auto (default) for the quicker")
    add("--tolerance", type=float, help="the Monte Carlo error to reach in each probability")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, as in tcp://host:8786")


@contextmanager
def arguments(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Gives the analysis its keywords. Work within the block goes to the cluster, if any."""
    with ExitStack() as stack:
        if options.scheduler is not None:
            _connect(options.scheduler, stack)
        names = ["model_prior", "method", "tolerance", "top"]
        named = {name: getattr(options, name) for name in names}
        yield named | {"n_jobs": options.jobs, "rng": options.rng}


def _connect(address: str, stack: ExitStack) -> None:
    import joblib

    try:
        import distributed
    except ImportError:
        raise OnePriorError('--scheduler needs Dask: pip install "oneprior[dask]".') from None
    try:
        client = stack.enter_context(distributed.Client(address, timeout=PATIENCE))
    except (OSError, ValueError) as error:
        raise OnePriorError(
            f"No Dask scheduler answers at {address!r}: {error}. Check the address, which looks "
            "like tcp://host:8786, and that `dask scheduler` is running there."
        ) from None
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise OnePriorError(
            f"The scheduler at {address!r} has no workers. Start one: dask worker {address}"
        ) from None
    stack.enter_context(joblib.parallel_config(backend="dask"))
    stack.enter_context(_watching(address, (distributed.KilledWorker, CancelledError)))


@contextmanager
def _watching(address: str, failures: tuple[type[BaseException], ...]) -> Iterator[None]:
    try:
        yield
    except failures as error:
        raise OnePriorError(
            f"The cluster at {address!r} gave up the search: {error} See the logs of its "
            "scheduler and workers, which need this version of oneprior and enough memory."
        ) from None


def _name_or_number(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text
