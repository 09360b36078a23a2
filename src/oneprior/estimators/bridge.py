"""Bridge sampling between draws from the target and from a proposal (Meng and Wong 1996).

The target is warped first, by averaging it with its mirror image in the proposal's charts, which
takes out its skew (Meng and Schilling 2002).
"""

import math

import numpy as np
from scipy import special

from oneprior.estimate import Estimate
from oneprior.estimators.importance import Weighted
from oneprior.estimators.proposal import Proposal
from oneprior.estimators.target import Target
from oneprior.numerics import Floats

METHOD = "warp bridge sampling"


def ratios(target: Target, proposal: Proposal, x: Floats, rng: np.random.Generator) -> Floats:
    """The log of the warped target over the proposal."""
    which, z = proposal.standardise(x, rng)
    mirrored, densities = proposal.place(which, -z)
    pair = target.logs(x) - proposal.logpdf(x), np.fmax(target.logs(mirrored) - densities, -np.inf)
    return np.logaddexp(*pair) - math.log(2)


def bridge(chains: Floats, proposed: Weighted) -> Estimate:
    """From the ratios along independent chains, as [step, chain], and the proposal's weights."""
    others = np.logaddexp(proposed.logs[:, ::2], proposed.logs[:, 1::2]) - math.log(2)
    odds, log = math.log(chains.size / others.size / 4), float(np.median(chains))
    for _ in range(200):
        above, below = special.expit(others - log + odds), special.expit(log - odds - chains)
        change = np.log(above.mean() / below.mean()) - odds
        log += float(np.nan_to_num(change, posinf=5, neginf=-5))
        if abs(change) < 1e-9:
            break
    groups = above.mean(axis=1), below.mean(axis=0)
    error = math.sqrt(sum(g.var(ddof=1) / len(g) / g.mean() ** 2 for g in groups))
    # Chains that still drift have not reached the target.
    drifts = np.subtract(*(half.mean(axis=0) for half in np.array_split(below, 2)))
    steady = abs(drifts.mean()) <= 4 * drifts.std(ddof=1) / math.sqrt(len(drifts))
    return Estimate(log, 1.1 * error, METHOD, reliable=bool(steady and abs(change) < 1e-6))
