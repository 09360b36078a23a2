"""The law of each row's count, given its linear predictor."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from oneprior.errors import OnePriorError, unknown
from oneprior.numerics import Floats

LOG_ROOT_TAU = math.log(math.tau) / 2
HIGHEST = 300.0  # a log mean: counts this large are as impossible as any, and can be squared


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """The rows' trials, which are ones for Poisson counts, and their offset.

    Rows run along the last axis. `eta` is the linear predictor without the offset, and `y` holds
    counts, which may be fractional.
    """

    trials: Floats
    offset: Floats | None = None

    family: ClassVar[str]
    link: ClassVar[str]
    title: ClassVar[str]
    intercept_sd: ClassVar[float]  # of the default prior

    def rows(self, index: Any) -> Self:
        offset = None if self.offset is None else self.offset[index]
        return replace(self, trials=self.trials[index], offset=offset)

    def shifted(self, eta: Floats) -> Floats:
        return eta if self.offset is None else eta + self.offset

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The expected counts."""

    @abstractmethod
    def variance(self, eta: Floats) -> Floats:
        """The variances of the counts."""

    def information(self, eta: Floats) -> Floats:
        """Each row's Fisher information about its predictor."""
        return np.exp(self.log_information(eta))

    @abstractmethod
    def log_information(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def constant(self, y: Floats) -> Floats:
        """The part of each row's log probability that the predictor does not affect."""

    @abstractmethod
    def log_density(self, y: Floats, eta: Floats) -> Floats:
        """Each row's log probability."""

    @abstractmethod
    def total(self, y: Floats, eta: Floats) -> Floats:
        """The log probability of all the rows, less the constants."""

    @abstractmethod
    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """`total`, and each row's first derivative and minus its second."""

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats) -> Floats:
        """The probabilities of counts no greater than these whole numbers."""

    @abstractmethod
    def centre(self) -> float:
        """The level of the offset."""

    @abstractmethod
    def level(self, y: Floats) -> Floats:
        """Roughly the intercept that fits these counts by itself."""


class Binomial(Likelihood):
    """Successes out of trials, under a link that treats success and failure alike."""

    family = "binomial"

    @staticmethod
    @abstractmethod
    def probability(eta: Floats) -> Floats: ...

    @staticmethod
    @abstractmethod
    def log_probability(eta: Floats) -> Floats: ...

    @staticmethod
    @abstractmethod
    def quantile(probability: Floats) -> Floats: ...

    def mean(self, eta: Floats) -> Floats:
        return self.trials * self.probability(self.shifted(eta))

    def variance(self, eta: Floats) -> Floats:
        return self.mean(eta) * self.probability(-self.shifted(eta))

    def constant(self, y: Floats) -> Floats:
        return -np.log1p(self.trials) - special.betaln(y + 1, self.trials - y + 1)

    def log_density(self, y: Floats, eta: Floats) -> Floats:
        eta = self.shifted(eta)
        failures = (self.trials - y) * self.log_probability(-eta)
        return self.constant(y) + y * self.log_probability(eta) + failures

    def cdf(self, y: Floats, eta: Floats) -> Floats:
        failure = self.probability(-self.shifted(eta))
        return special.betainc(np.maximum(self.trials - y, 1), y + 1, failure) ** (y < self.trials)

    @property
    def log_trials(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.trials)

    def centre(self) -> float:
        return 0.0 if self.offset is None else float(np.average(self.offset, weights=self.trials))

    def level(self, y: Floats) -> Floats:
        return self.quantile((y.sum(axis=-1) + 0.5) / (self.trials.sum() + 1)) - self.centre()


class Logit(Binomial):
    link, title, intercept_sd = "logit", "logistic", 2.5
    probability = staticmethod(special.expit)
    log_probability = staticmethod(special.log_expit)
    quantile = staticmethod(special.logit)

    def log_information(self, eta: Floats) -> Floats:
        low = -abs(self.shifted(eta))
        return self.log_trials + low - 2 * np.log(1 + np.exp(low))

    def total(self, y: Floats, eta: Floats) -> Floats:
        return self._total(y, self.shifted(eta))[0]

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        total, low, sums = self._total(y, self.shifted(eta))
        likelier = np.reciprocal(sums, out=sums)
        means = np.exp(low, out=low)
        means *= likelier
        curvatures = (1 - likelier) * likelier
        if (self.trials != 1).any():
            means *= self.trials
            curvatures *= self.trials
        return total, np.subtract(y, means, out=means), curvatures

    def _total(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """With min(eta, 0) and 1 + exp(-|eta|). No term is positive, so nothing cancels."""
        low = np.minimum(eta, 0)
        work = low - eta
        total = np.vecdot(low, y) + np.vecdot(work, self.trials - y)
        work += low
        np.exp(work, out=work)
        work += 1
        return total - np.log(work) @ self.trials, low, work


class Probit(Binomial):
    link, title, intercept_sd = "probit", "probit", 1.5
    probability = staticmethod(special.ndtr)
    log_probability = staticmethod(special.log_ndtr)
    quantile = staticmethod(special.ndtri)

    def log_information(self, eta: Floats) -> Floats:
        eta = self.shifted(eta)
        return self.log_trials - eta**2 - 2 * LOG_ROOT_TAU - np.add(*self._logs(eta))

    def total(self, y: Floats, eta: Floats) -> Floats:
        up, down = self._logs(self.shifted(eta))
        return np.vecdot(up, y) + np.vecdot(down, self.trials - y)

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        eta, failures = self.shifted(eta), self.trials - y
        up, down = self._logs(eta)
        log_density = -(eta**2) / 2 - LOG_ROOT_TAU
        rise, fall = np.exp(log_density - up), np.exp(log_density - down)
        # Both curvatures lie between 0 and 1, but for rounding in the far tails.
        curvatures = y * np.clip(rise * (rise + eta), 0, 1)
        curvatures += failures * np.clip(fall * (fall - eta), 0, 1)
        return np.vecdot(up, y) + np.vecdot(down, failures), y * rise - failures * fall, curvatures

    @staticmethod
    def _logs(eta: Floats) -> tuple[Floats, Floats]:
        """The log probabilities of success and of failure, from one costly call."""
        small = special.log_ndtr(-abs(eta))
        large = np.log1p(-np.exp(small))
        return np.where(eta < 0, small, large), np.where(eta < 0, large, small)


class Log(Likelihood):
    """Poisson counts. The offset is the log of the exposure."""

    family, link, title, intercept_sd = "poisson", "log", "Poisson", 10.0

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(self.shifted(eta), HIGHEST))

    variance = mean

    def log_information(self, eta: Floats) -> Floats:
        return self.shifted(eta)

    def constant(self, y: Floats) -> Floats:
        return -special.gammaln(y + 1)

    def log_density(self, y: Floats, eta: Floats) -> Floats:
        return self.constant(y) + y * self.shifted(eta) - self.mean(eta)

    def total(self, y: Floats, eta: Floats) -> Floats:
        return np.vecdot(self.shifted(eta), y) - self.mean(eta) @ self.trials

    def expand(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        means = self.mean(eta) * self.trials
        return np.vecdot(self.shifted(eta), y) - means.sum(axis=-1), y - means, means

    def cdf(self, y: Floats, eta: Floats) -> Floats:
        return special.gammaincc(y + 1, self.mean(eta))

    def centre(self) -> float:
        if self.offset is None:
            return 0.0
        return float(special.logsumexp(self.offset)) - math.log(len(self.offset))

    def level(self, y: Floats) -> Floats:
        return np.log((y.sum(axis=-1) + 0.5) / len(self.trials)) - self.centre()


LINKS: dict[str, dict[str, type[Likelihood]]] = {
    "binomial": {"logit": Logit, "probit": Probit},
    "poisson": {"log": Log},
}


def likelihood_named(family: str, link: str | None = None) -> type[Likelihood]:
    """The likelihood with this link, or with the family's canonical one."""
    if not isinstance(family, str) or family not in LINKS:
        raise unknown("family", family, LINKS)
    links = LINKS[family]
    if link is not None and (not isinstance(link, str) or link not in links):
        choices = " or ".join(map(repr, links))
        raise OnePriorError(f"The {family} family takes the link {choices}, not {link!r}.")
    return links[link or next(iter(links))]
