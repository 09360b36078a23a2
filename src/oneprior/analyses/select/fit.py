"""From a formula and a frame to a validated path of submodels."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from oneprior.analyses.select.problem import Problem
from oneprior.analyses.select.reference import fitted, supplied
from oneprior.analyses.select.result import Selection
from oneprior.analyses.select.validation import Validation
from oneprior.call import recorded
from oneprior.data.frames import as_frame
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError, unknown, whole
from oneprior.priors import Prior

METHODS = ["auto", "loo", "kfold"]


@recorded
def select(
    formula: str,
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    trials: Any = None,
    offset: Any = None,
    prior: Prior | None = None,
    reference: str = "auto",
    draws: Any = None,
    refit: Callable[[pd.DataFrame], Any] | None = None,
    keep: str | Iterable[str] | None = None,
    max_size: int | None = None,
    method: str = "auto",
    folds: int = 10,
    validate_search: bool = True,
    rng: Seed = None,
) -> Selection:
    """Find the smallest submodel that predicts like the full one, by KL projection.

    Parameters
    ----------
    formula, data, family, link, trials, offset
        As in `regression`.
    prior
        Of the reference that oneprior fits, as in `regression`. The default is ZellnerSiow().
    reference
        "full" fits the full model, and "average" averages over all its submodels. "auto" averages
        if there are more than half as many columns as rows.
    draws
        Your own posterior of the full model, in place of that fit: what ArviZ, PyMC, Bambi,
        NumPyro or CmdStanPy returns, a dict or a frame of named draws, or an array whose columns
        are the intercept, the formula's columns and, in a Gaussian model, the residual sd.
    refit
        With `draws`, a function from some rows of the frame to draws fitted to those alone. It is
        called only where importance sampling fails, or under method="kfold".
    keep
        Terms that are in every submodel. Keeping an interaction keeps its margins.
    max_size
        The most terms on the path. By default it has up to 30, and more if more are needed.
    method
        "loo" leaves out each row by Pareto-smoothed importance sampling, and refits where that
        fails. "auto" does the same, but with rows in groups if they are many. "kfold" only refits.
    folds
        The most refits.
    validate_search
        Whether each fold searches for itself. Without that, the chosen terms look too good.
    rng
        A seed for the draws and the folds.

    Examples
    --------
    >>> import oneprior as op
    >>> op.select("mpg ~ .", "tests/datasets/mtcars.csv", rng=0).path[0]
    'wt'
    """
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    whole("folds", folds, 2)
    random = generator(rng)
    problem = Problem(
        formula, as_frame(data), family, keep, link=link, trials=trials, offset=offset
    )
    if max_size is not None:
        whole("max_size", max_size, len(problem.projector.terms.kept))

    if draws is None:
        if refit is not None:
            raise OnePriorError("refit goes with your own draws. Give draws too, or leave it out.")
        posterior = fitted(problem, reference, prior, random)
    elif prior is not None or not isinstance(reference, str) or reference != "auto":
        raise OnePriorError("Your draws are the reference, so leave out prior and reference.")
    elif refit is None and method == "kfold":
        raise OnePriorError('method="kfold" refits the reference. With your own draws, give refit.')
    else:
        posterior = supplied(problem, draws, refit)
    inward = problem.projector.inward(posterior.draws)
    validation = Validation(
        problem.projector, inward, posterior.refit, method, folds, random, thrifty=posterior.costly
    )
    return Selection(problem, posterior, validation, max_size, validate_search)
