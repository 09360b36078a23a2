"""The call that made a result, kept so that it can be shown and run again."""

import functools
import inspect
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
    """The analysis, leaving its call in the result's `call`."""

    @functools.wraps(analysis)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        result = analysis(*args, **kwargs)
        vars(result)["call"] = Call(run, args, kwargs)
        return result

    return run
