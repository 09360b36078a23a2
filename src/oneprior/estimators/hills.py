"""Cutting a function into parts that each have one hill."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oneprior.estimators.copula import Profiles
from oneprior.estimators.summits import summits
from oneprior.estimators.target import Target
from oneprior.numerics import Floats
from oneprior.numerics.logspace import log_sum

Scouts = Callable[[Floats], Floats]  # from a mode to points that may lie on other hills
DEPTH = 11.0  # a hill this far below the highest, in logs, adds nothing
MOST_HILLS = 12


class Hill(NamedTuple):
    """A high point, the log density there, and a root of the inverse of its curvature."""

    point: Floats
    height: float
    axes: Floats

    def distances(self, points: Floats) -> Floats:
        return np.linalg.norm((points - self.point) @ np.linalg.inv(self.axes).T, axis=-1)


def climb(target: Target, start: Floats) -> Hill:
    axes = np.eye(target.dim)[None]
    top = summits(target, start[None], axes, hasty=False, within=0.005, far=True)
    return Hill(top.point[0], target.logs(top.point)[0], top.root[0])


def mode(log_density: Callable[[Floats], Floats], dim: int) -> Floats:
    """The top of the hill above the origin."""
    with np.errstate(all="ignore"):
        target = Target(dim, log_density, scatter=lambda noise: noise)
        return climb(target, np.zeros(dim)).point if dim else np.zeros(0)


def survey(target: Target, start: Floats, scouts: Scouts | None) -> list[Hill]:
    """The hill above the start, and those of scouts that a valley parts from the others."""
    hills = [climb(target, start)]
    for hill in hills if scouts else ():  # which grows
        assert scouts
        points = scouts(hill.point)
        heights = target.logs(points) if len(points) else np.empty(0)
        for other in hills:
            high = heights > max(known.height for known in hills) - DEPTH
            if not high.any():
                break
            points, heights = _beyond_valley(target, points[high], heights[high], other)
            if other is hills[-1] and len(points) and len(hills) < MOST_HILLS:
                scout, points = points[heights.argmax()], np.delete(points, heights.argmax(), 0)
                top = climb(target, scout)
                # A climb back to a known hill went along a bent ridge, whose end needs a part too.
                new = all(known.distances(top.point) > 1 for known in hills)
                hills.append(top if new else Hill(scout, heights.max(), top.axes))
                heights = np.delete(heights, heights.argmax())
    hills.sort(key=lambda hill: -hill.height)
    return [hill for hill in hills if not hill.height < hills[0].height - DEPTH]


def parts(target: Target, hills: list[Hill]) -> Iterator[tuple[Target, Hill]]:
    """Functions that add up to the target. Each has most of it wherever its own profiles reach."""
    profiles = [Profiles(target, hill.point, hill.axes) for hill in hills]
    for place, hill in enumerate(hills):

        def log_density(points: Floats, place: int = place) -> Floats:
            pairs = zip(hills, profiles, strict=True)
            claims = np.array([own.height - profile.total(points) for own, profile in pairs])
            return target.log_density(points) + claims[place] - log_sum(claims.T)

        yield replace(target, log_density=log_density), hill


def _beyond_valley(
    target: Target, points: Floats, heights: Floats, hill: Hill
) -> tuple[Floats, Floats]:
    between = hill.point + np.multiply.outer([0.3, 0.55, 0.8], points - hill.point)
    floors = target.logs(between.reshape(-1, target.dim)).reshape(3, -1).min(axis=0)
    parted = floors < np.minimum(heights, hill.height) - 0.1
    return points[parted], heights[parted]
