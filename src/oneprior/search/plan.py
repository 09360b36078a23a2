"""The caller's wishes for a search, checked once."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from oneprior.effort import Seed, generator
from oneprior.errors import number, unknown, whole
from oneprior.search.model_priors import ModelPrior
from oneprior.search.parallel import workers
from oneprior.submodels import Keep

METHODS = ["auto", "enumerate", "sample"]


class Plan:
    """`tolerance` is the standard error to aim for in every inclusion probability, if stated."""

    model_prior: ModelPrior
    method: str
    tolerance: float | None
    top: int
    threads: int
    rng: np.random.Generator
    _keep: tuple[str, ...]

    def __init__(
        self,
        *,
        model_prior: str | float,
        keep: str | Iterable[str] | None = None,
        method: str = "auto",
        tolerance: float | None = None,
        top: int = 1024,
        n_jobs: int = -1,
        rng: Seed = None,
    ) -> None:
        if not isinstance(method, str) or method not in METHODS:
            raise unknown("method", method, METHODS)
        if tolerance is not None:
            tolerance = number("tolerance", tolerance, above=0, below=1)
        self.model_prior, self.method = ModelPrior.named(model_prior), method
        self.tolerance, self.top = tolerance, whole("top", top, 1)
        self.threads, self.rng = workers(n_jobs), generator(rng)
        self._keep = Keep(() if keep is None else keep).terms

    def kept(self, find: Callable[[str], str], margins: Mapping[str, Sequence[str]]) -> list[str]:
        """The terms to keep and their margins, labelled by `find` and ordered as `margins` is."""
        asked = [find(term) for term in self._keep]
        wanted = {*asked, *(margin for term in asked for margin in margins[term])}
        return [term for term in margins if term in wanted]
