"""The call that made a result, kept so that it can be shown and run again."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def arguments(self) -> dict[str, Any]:
        """Every argument by name, defaults included."""
        bound = inspect.signature(self.function).bind(*self.args, **self.kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    def again(self, **changes: Any) -> Any:
        """The result with some arguments changed."""
        return self.function(**self.arguments | changes)


def recorded(analysis: Callable[P, R]) -> Callable[P, R]:
    """The analysis, leaving its call in the result's `call`.

    If it draws random numbers and is given no seed, it gets a fresh one, so that the call
    reproduces the result.
    """
    draws = "rng" in inspect.signature(analysis).parameters

    @functools.wraps(analysis)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if draws and kwargs.get("rng") is None:
            kwargs["rng"] = int.from_bytes(os.urandom(4))
        result = analysis(*args, **kwargs)
        vars(result)["call"] = Call(run, args, kwargs)
        return result

    return run
