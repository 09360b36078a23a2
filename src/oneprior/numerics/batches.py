"""One fixed quadrature rule for a single test or for an array of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum

BLOCK = 512  # tests at a time, so that their terms stay in the cache
RULE_ERROR = 5e-9  # no rule that is summed here errs by more


def log_rule_sum(terms: Callable[..., Floats], *columns: Any) -> Any:
    """log Σ exp(terms(*columns)), where `terms` spreads the columns along a rule's nodes."""
    if not any(isinstance(column, np.ndarray) for column in columns):
        logs = terms(*columns)
        top = logs[logs.argmax()]
        return top + math.log(np.exp(logs - top).sum())
    shape = np.broadcast(*columns).shape
    flat = [np.broadcast_to(column, shape).reshape(-1, 1) for column in columns]
    starts = range(0, len(flat[0]), BLOCK)
    sums = [log_sum(terms(*(column[at : at + BLOCK] for column in flat))) for at in starts]
    return np.concatenate(sums).reshape(shape)


def log_range(low: Any, high: Any) -> tuple[int, int]:
    """Whole numbers that bracket the logs of every low and every high."""
    least = low.min() if isinstance(low, np.ndarray) else low
    most = high.max() if isinstance(high, np.ndarray) else high
    return math.floor(math.log(least)), math.ceil(math.log(most))
