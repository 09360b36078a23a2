"""The caller's draws, from any sampler, matched to the formula's columns."""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oneprior.analyses.select.projector import Draws
from oneprior.data.frames import as_frame
from oneprior.errors import OnePriorError, listing
from oneprior.families.linear.family import INTERCEPT
from oneprior.numerics import Floats

FEWEST = 25  # draws; Pareto smoothing fits a tail to the largest fifth, and needs five
SIGMA = "sigma"
INTERCEPTS = ["b_Intercept", INTERCEPT, "(Intercept)", "intercept", "alpha", "a", "beta0", "b0"]
SLOPES = ["beta", "betas", "b", "coef", "coefs", "coefficients", "slopes", "w", "weights"]
BOOKKEEPING = re.compile(r".*__|lprior|\.?(chain|draw|iteration)|(mu|p|log_lik|y_rep)(\[.*)?")
ELEMENT = re.compile(r"(.+?)(?:\[(\d+)\]|\.(\d+))")
LEVEL = re.compile(r"\[(?:T\.)?(.*?)\](?=:|$)")


class Variable(NamedTuple):
    """Chains and draws on the leading axes, and the labels of a vector's last axis, if any."""

    values: Floats
    labels: Sequence[str] = ()


def read_draws(
    given: Any, columns: Sequence[str], known: Collection[str], response: str | None
) -> Draws:
    """Draws for these columns, and of σ if the `response` is named. The data have `known` names."""
    wanted = [INTERCEPT, *columns, *([SIGMA] if response else [])]
    if isinstance(given, np.ndarray | list) or hasattr(given, "__array_namespace__"):
        table = _numbers("draws", given)
        if table.ndim not in (2, 3) or table.shape[-1] != len(wanted):
            raise _mismatch([f"an array of shape {table.shape}"], wanted, "")
        table = table.reshape(-1, len(wanted))
    else:
        table = _match(_variables(given), wanted, known, response)

    if len(table) < FEWEST:
        raise OnePriorError(f"There are {len(table)} draws, and at least {FEWEST} are needed.")
    if not (finite := np.isfinite(table).all(axis=0)).all():
        raise OnePriorError(f"Some draws of {wanted[finite.argmin()]!r} are not finite. Drop them.")
    if not np.ptp(table, axis=0).any():
        raise OnePriorError("The draws are all the same. Give a sample from the posterior.")
    if not response:
        return Draws(table, np.ones(len(table)))
    if (least := table[:, -1].min()) <= 0:
        raise OnePriorError(f"sigma has the draw {least:g}. Give the residual sd, not its log.")
    return Draws(table[:, :-1], table[:, -1])


def _variables(given: Any) -> dict[str, Variable]:
    if isinstance(given, str | os.PathLike) and os.fspath(given).endswith(".nc"):
        given = _netcdf(given)
    if not isinstance(given, pd.DataFrame):
        given = getattr(given, "posterior", given)  # ArviZ, and so PyMC and Bambi
        for method in ("get_samples", "stan_variables"):  # NumPyro and CmdStanPy
            given = getattr(given, method)() if hasattr(given, method) else given
        if hasattr(given, "data_vars"):
            return {str(name): _labelled(name, array) for name, array in given.data_vars.items()}
    if isinstance(given, Mapping):
        return {str(name): Variable(_numbers(name, values)) for name, values in given.items()}
    try:
        frame = as_frame(given)
    except OnePriorError:
        if isinstance(given, str | os.PathLike):
            raise
        raise OnePriorError(
            "The draws must be an array, a dict of arrays, a data frame, or what ArviZ, NumPyro "
            f"or CmdStanPy returns, not {type(given).__name__}."
        ) from None
    frame = frame[~frame.iloc[:, 0].astype(str).str.startswith("#")]  # CmdStan's remarks
    return {str(name): Variable(_numbers(name, values)) for name, values in frame.items()}


def _netcdf(path: str | os.PathLike[str]) -> Any:
    try:
        import xarray

        return xarray.load_dataset(path, group="posterior")
    except ImportError:
        raise OnePriorError('A NetCDF file needs ArviZ: pip install "oneprior[arviz]".') from None
    except (OSError, ValueError, KeyError) as error:
        raise OnePriorError(f"Cannot read a posterior from {os.fspath(path)!r}: {error}") from None


def _labelled(name: object, array: Any) -> Variable:
    leading = [dim for dim in ("chain", "draw", "sample") if dim in array.dims]
    array = array.transpose(*leading, ...)
    labels = array[array.dims[-1]].values.tolist() if array.ndim > len(leading) else []
    return Variable(_numbers(name, array.values), [str(label) for label in labels])


def _match(
    variables: dict[str, Variable], wanted: list[str], known: Collection[str], response: str | None
) -> Floats:
    """The draws of each wanted parameter, in columns."""
    columns = wanted[1 : -1 if response else None]
    spellings = {spelling: column for column in columns for spelling in _spellings(column)}
    spellings |= dict.fromkeys(reversed(INTERCEPTS), INTERCEPT)
    if response:
        spellings |= dict.fromkeys([SIGMA, "σ", f"{response}_sigma"], SIGMA)
    spellings |= {column: column for column in columns}
    scalars, vectors = _split(variables, spellings)
    listed = [*scalars, *(_shown(name, list(parts)) for name, parts in vectors.items())]

    # Where two variables have a claim, the later spelling wins: brms has two intercepts.
    found = {spellings[name]: scalars[name] for name in spellings if name in scalars}
    extra = [name for name in scalars if name not in spellings]
    lacking = [name for name in [INTERCEPT, *columns] if name not in found]
    unnamed = found.keys().isdisjoint(columns)
    if lacking and (vector := _slopes(vectors, spellings, len(lacking), unnamed)):
        parts = vectors[vector]
        if parts.keys().isdisjoint(spellings):
            found |= dict(zip(lacking, parts.values(), strict=True))
        else:
            found |= {spellings[label]: parts[label] for label in parts if label in spellings}
            known = {*known, *parts}
            extra += [label for label in parts if label not in spellings]
        # Beside a vector of slopes, other variables are hyperparameters. Among named slopes, one
        # that is left over may be a predictor that the formula lacks.
        extra = [name for name in extra if name in known or name == SIGMA]
    extra = [name for name in extra if name in known or not BOOKKEEPING.fullmatch(name)]

    if (missing := [name for name in wanted if name not in found]) or extra:
        details = f"Missing: {listing(missing)}. " if missing else ""
        details += f"Not in the formula: {listing(extra)}. " if extra else ""
        raise _mismatch(listed, wanted, details)
    return np.column_stack([found[name] for name in wanted])


def _split(
    variables: dict[str, Variable], spellings: Collection[str]
) -> tuple[dict[str, Floats], dict[str, dict[str, Floats]]]:
    """Each scalar's draws with the chains joined, and those of each vector by label."""
    single = [v.values.size for name, v in variables.items() if name in spellings and not v.labels]
    count = min(single or [math.prod(v.values.shape[:-1]) for v in variables.values()] or [0])
    scalars: dict[str, Floats] = {}
    vectors: dict[str, dict[str, Floats]] = {}
    for name, (values, labels) in variables.items():
        if values.size == count and not labels:
            element = None if name in spellings else ELEMENT.fullmatch(name)
            if element:  # Stan's "beta[1]" or "beta.1"
                vectors.setdefault(element[1], {})[element[2] or element[3]] = values.ravel()
            elif name in SLOPES and name not in spellings and values.shape[-1] == 1:
                vectors[name] = {"0": values.ravel()}
            else:
                scalars[name] = values.ravel()
        elif values.ndim > 1 and values.size == count * values.shape[-1]:
            labels = labels or [str(place) for place in range(values.shape[-1])]
            parts = dict(zip(labels, values.reshape(count, -1).T, strict=True))
            if any(spelling.startswith(f"{name}[") for spelling in spellings):  # Bambi's factors
                scalars |= {f"{name}[{label}]": part for label, part in parts.items()}
            else:
                vectors[name] = parts
        elif name in spellings:
            raise OnePriorError(f"{name!r} has {values.size} draws, and others have {count}.")
    for name, parts in vectors.items():
        if name not in variables:  # the columns of a table may have been sorted as text
            vectors[name] = {place: parts[place] for place in sorted(parts, key=int)}
    return scalars, vectors


def _slopes(
    vectors: dict[str, dict[str, Floats]], spellings: Collection[str], length: int, unnamed: bool
) -> str | None:
    """The vector that holds the slopes: by its labels, or in order if no slope has a name."""
    fitting = [
        name
        for name, parts in vectors.items()
        if not parts.keys().isdisjoint(spellings)
        or (unnamed and len(parts) == length and all(label.isdigit() for label in parts))
    ]
    usual = [name for name in SLOPES if name in vectors]
    chosen = [name for name in usual if name in fitting] if usual else fitting
    return chosen[0] if len(chosen) == 1 else None


def _spellings(column: str) -> list[str]:
    """Formulaic's "g[T.b]:x" as Bambi ("g:x[b]"), R ("gb:x") and brms ("b_gb:x") write it."""
    levels, bare = LEVEL.findall(column), LEVEL.sub("", column)
    r = LEVEL.sub(r"\1", column)
    bambi = f"{bare}[{', '.join(levels)}]" if levels else column
    return [r, f"b_{r}", r.replace("C(", "factor("), bambi]


def _numbers(name: object, values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise OnePriorError(f"{str(name)!r} must be an array of numbers, a row a draw.") from None


def _shown(vector: str, labels: list[str]) -> str:
    if all(label.isdigit() for label in labels) or len(labels) > 50:
        return f"{vector} (a vector of {len(labels)})"
    return f"{vector}[{', '.join(labels)}]"


def _mismatch(listed: Sequence[str], wanted: Sequence[str], details: str) -> OnePriorError:
    return OnePriorError(
        f"The draws do not match the formula. They have {listing(listed, 50)}; the formula needs "
        f"{listing(wanted, 50)}. {details}Pass a dict with just those names, or an array with "
        "those columns in that order."
    )
