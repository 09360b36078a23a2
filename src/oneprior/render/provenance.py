"""What it takes to get a result again."""

import hashlib
import inspect
import os
import platform
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from oneprior import __version__, priors
from oneprior.call import Call
from oneprior.comparison import Comparison
from oneprior.data.frames import as_frame
from oneprior.model import Model
from oneprior.rules import Condition, NamedRule

LIBRARIES = ["numpy", "scipy", "pandas", "formulaic", "numba", "jax", "numpyro", "matplotlib"]
ALWAYS = ("prior", "model_prior")  # written out even where they are the default
WRITTEN = 60  # the most numbers that are written into a call


def versions() -> str:
    own = [f"oneprior {__version__}", f"Python {platform.python_version()}"]
    return ", ".join([*own, *(f"{name} {metadata.version(name)}" for name in LIBRARIES)])


def seed(call: Call) -> str:
    rng = call.arguments.get("rng")
    if isinstance(rng, np.random.Generator):
        return "not known, as rng was a generator; give a number to have it recorded"
    return "none is taken" if rng is None else str(rng)


def code(call: Call) -> str:
    """Python for the call. An argument too large to write out is a variable, with a comment."""
    return "\n".join(["import oneprior as op", "", *_statements(call, "")])


def _statements(call: Call, assignment: str) -> list[str]:
    parameters, before, lines = inspect.signature(call.function).parameters, [], []
    for name, value in call.arguments.items():
        written, default = _literal(value), parameters[name].default
        if isinstance(value, Comparison) and hasattr(value, "call"):
            before += _statements(value.call, f"{name} = ")
            lines.append(f"    {name}={name},")
        elif written is None:
            lines.append(f"    {name}={name},  # {_described(value)}")
        elif value is not None and (written != _literal(default) or name in ALWAYS):
            lines.append(f"    {name}={written},")
    return [*before, f"{assignment}op.{call.function.__name__}(", *lines, ")"]


def _literal(value: Any) -> str | None:
    match value:
        case np.ndarray() | np.generic() if value.size <= WRITTEN:
            return _literal(value.tolist())
        case float() if not np.isfinite(value):
            return f'float("{value}")'
        case None | bool() | int() | float() | str():
            return repr(value)
        case os.PathLike():
            return repr(os.fspath(value))
        case NamedRule():
            return repr(value.name)
        case Condition(on=None | str()):
            return f"op.{value!r}"
        case priors.Prior() if hasattr(priors, type(value).__name__):
            return _prior(value)
        case list() | tuple() | Mapping() if len(value) <= WRITTEN:
            items = value.values() if isinstance(value, Mapping) else value
            if None in (parts := [_literal(item) for item in items]):
                return None
            if isinstance(value, Mapping):
                return f"{{{', '.join(f'{k!r}: {v}' for k, v in zip(value, parts, strict=True))}}}"
            inside = ", ".join(map(str, parts))
            return f"({inside})" if isinstance(value, tuple) and len(parts) > 1 else f"[{inside}]"
    return None


def _prior(prior: Any) -> str | None:
    """To every digit, which its repr does not give."""
    given = prior.arguments if hasattr(prior, "arguments") else vars(prior).values()
    names = inspect.signature(type(prior)).parameters
    parts = [_literal(value) for value in given]
    if None in parts or isinstance(prior, priors.Product | priors.Mixture):
        return None
    inside = ", ".join(f"{k}={v}" for k, v in zip(names, parts, strict=False) if v != "None")
    return f"op.priors.{type(prior).__name__}({inside})"


def _described(value: Any) -> str:
    if isinstance(value, Mapping) and all(isinstance(item, Model) for item in value.values()):
        return "those listed above"
    try:
        frame = (
            pd.DataFrame(value)
            if isinstance(value, np.ndarray | list | pd.Series)
            else as_frame(value)
        )
        digest = hashlib.sha256(pd.util.hash_pandas_object(frame, index=False).to_numpy())
    except (ValueError, TypeError):
        return f"the {type(value).__name__} that was given"
    return (
        f"{len(frame):,} x {frame.shape[1]:,} values, with the checksum {digest.hexdigest()[:12]}"
    )
