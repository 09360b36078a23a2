"""Models with nearly as many columns as rows, which fit any response.

Their Bayes factors against the intercept average about 1, and the beta-binomial prior gives them
as much weight as it gives small models. So unless the signal is clear they hold most of the
posterior, behind a valley of middling sizes that single flips seldom cross.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from oneprior.numerics import Floats
from oneprior.search.base import Flags
from oneprior.search.chains import Visit
from oneprior.search.sampled import Visited
from oneprior.search.space import Space, log_binomials

NEGLIGIBLE = 1e-4  # a probability of such models
FULLEST = 3  # numbers of terms, at which even a model picked at random has a typical weight


class Saturation:
    """The models with more than `half` of the free terms that there is room for."""

    def __init__(self, space: Space, log_priors: Floats) -> None:
        free, room = len(space.free), space.largest - space.widths[0]
        self.space, self.most = space, min(free, int(room / np.mean(space.widths[1:])))
        self.half = min(self.most // 2, self.most - FULLEST)
        self.log_masses = log_binomials(free) + log_priors  # by the number of terms

    def share(self, log_others: float) -> float:
        """Roughly their probability, beside models with this sum of prior times Bayes factor."""
        if self.half < 0:
            return 0.0
        space, counts = self.space, np.arange(self.half + 1, self.most + 1)
        with_margins = len(set(space.pairs[:, 1])) * np.log(counts / len(space.free))
        log_mass = np.logaddexp.reduce(self.log_masses[counts] + with_margins)
        return math.exp(log_mass - np.logaddexp(log_mass, log_others))

    def seen(self, visited: Visited) -> float:
        """Their share of the visits."""
        counts = np.array([len(model) for model in visited.models]) - len(self.space.kept)
        return float(visited.weights @ (counts > self.half)[visited.which])

    def errors(self, missed: float, inclusion: Floats) -> Floats:
        """Those of the inclusion probabilities, if this much of their probability was missed.

        In them a term is about as likely as any other, whatever it was in the small models.
        """
        usual = min(self.most / len(self.space.free), 0.5)
        return np.minimum(missed * (missed > NEGLIGIBLE) * np.maximum(inclusion, usual), 0.5)

    def notes(self, share: float) -> list[str]:
        """What a reader should know, if this is roughly their probability."""
        note = (
            f"Models that nearly saturate the rows fit by luck, and hold roughly {share:.0%} of "
            "the probability. Chains explore them slowly, if at all, and the errors allow for "
            "that. If you expect only a few terms to matter, say so, as with "
            f"model_prior={min(3 / len(self.space.free), 0.1):.1g}."
        )
        return [note] * (share > 0.05)


class Leap:
    """A Metropolis step over the valley, between a known small model and a random full one."""

    def __init__(self, saturation: Saturation, visits: Iterable[Visit]) -> None:
        levels = saturation.space.term_levels
        known = {
            tuple(sorted({0, *levels[list(terms)].tolist()})): log_evidence + log_prior
            for terms, log_evidence, log_prior, _ in visits
        }
        self._small = {key: log for key, log in known.items() if len(key) <= saturation.half + 1}
        logs = np.array(list(self._small.values()))
        log_small = np.logaddexp.reduce(logs, initial=-np.inf)
        self._chances = np.exp(logs - log_small)
        self._fullest = range(saturation.most - FULLEST + 1, saturation.most + 1)
        self._log_ratios = saturation.log_masses + math.log(FULLEST) - log_small
        self.share = saturation.share(log_small) if self._small else 0.0

    def __call__(
        self, inside: Flags, log_evidence: Callable[[Flags], float], rng: np.random.Generator
    ) -> Flags:
        if (count := int(inside.sum()) - 1) in self._fullest:
            if self._log_ratios[count] + log_evidence(inside) < rng.exponential():
                levels = list(self._small)[rng.choice(len(self._small), p=self._chances)]
                return np.isin(np.arange(len(inside)), levels)
        elif tuple(np.flatnonzero(inside).tolist()) in self._small:
            count = rng.choice(self._fullest)
            full = np.append(True, rng.permutation(len(inside) - 1) < count)
            if self._log_ratios[count] + log_evidence(full) > -rng.exponential():
                return full
        return inside
