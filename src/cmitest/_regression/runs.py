"""The candidate terms. A *run* is a parent times the next polynomials of a regressor.

A *parent* is the product of two factors. A run that is taken gives new factors, among them the function that it
fitted, so a product of curves costs the sum of their degrees and not the product.
"""

import math
from typing import NamedTuple

import numpy as np

from cmitest._regression.regressors import MAX_FACTORS, Regressors
from cmitest._runtime import tuning
from cmitest._runtime.algebra import copy, dot
from cmitest._runtime.jit import kernel, signed, step

PARENTS, FACTORS = 0, 1


class Runs(NamedTuple):
    used: np.ndarray  # how many parents there are, and how many factors
    parents: np.ndarray  # [parent, left or right factor]; the first is the constant
    origins: np.ndarray  # the regressor that each factor is a function of
    relevance: np.ndarray  # the evidence so far for the terms that involve each regressor
    taken: np.ndarray  # [parent, regressor], as are the next three: the degree that is in the basis
    limit: np.ndarray  # the degree to look up to
    end: np.ndarray  # the best degree to end at...
    promise: np.ndarray  # ...and the evidence up to there, less the penalties and the entry
    degree: int  # the first limit under a parent
    choices: float  # the log of the number of regressors


def first_runs(regressors: Regressors, relevance: np.ndarray) -> Runs:
    """Curves in each column, and products of two or three."""
    count, given = len(regressors.degrees), regressors.linear - 1
    ranked = 1 + (-relevance[1 : 1 + given]).argsort(kind="stable")[: tuning.PAIRS]
    room = 1 + len(ranked) + math.comb(min(given, tuning.TRIPLES), 2) + 2 * MAX_FACTORS
    taken, limit, end = np.zeros((3, room, count), np.int64)
    taken[0, : regressors.linear] = 1
    limit[0] = np.minimum(regressors.degrees, max(tuning.FIRST_LOOK // given, tuning.DEGREE))
    degree = max(min(tuning.DEGREE, tuning.PAIRS // given), 1)
    factors = np.array([1, count]), np.zeros((room, 2), np.int64), np.arange(len(regressors.values))
    runs = Runs(*factors, relevance, taken, limit, end, np.empty((room, count)), degree, math.log(given + 1))
    _add_products(runs, regressors, ranked, tuning.TRIPLES)
    return runs


@kernel
def _add_products(runs: Runs, regressors: Regressors, ranked: np.ndarray, triples: int) -> None:
    for place, right in enumerate(ranked):
        add_parent(runs, regressors, signed(0), right, np.bool_(False))
        limit = runs.limit[1 + place]
        for left in ranked[:place]:  # each plain product of two once
            limit[left] *= limit[left] > 1
    for left in ranked[:triples]:
        for right in ranked[:triples]:
            if left < right and regressors.source[left] != regressors.source[right]:
                add_parent(runs, regressors, left, right, np.bool_(False))
                limit = runs.limit[runs.used[PARENTS] - 1]
                for index in range(len(limit)):  # each product of three once, under its first two
                    limit[index] = min(limit[index], 1) if right < index < regressors.linear else 0


@step
def add_parent(runs: Runs, regressors: Regressors, left: int, right: int, stepped: bool) -> None:
    """Its runs are in other columns than its own; but beyond a step, a column may have another slope and curve."""
    parent, source = runs.used[PARENTS], regressors.source
    runs.parents[parent, 0], runs.parents[parent, 1] = left, right
    for index in range(len(source) - 2):
        other = source[index] != source[runs.origins[left]] and source[index] != source[runs.origins[right]]
        runs.limit[parent, index] = min(regressors.degrees[index], runs.degree) if other or stepped else 0
    runs.used[PARENTS] += 1


@step
def adopt(
    runs: Runs,
    regressors: Regressors,
    parent: int,
    product: np.ndarray,
    index: int,
    function: np.ndarray,
    stepped: bool,
) -> None:
    """Make parents of a function of a regressor: alone, and times the parent that it came with, which is `product`."""
    new, values = runs.used[FACTORS], regressors.values
    if new + 2 > len(values) or runs.used[PARENTS] + 3 > len(runs.parents):
        return
    left, right = runs.parents[parent, 0], runs.parents[parent, 1]
    copy(values[new], function, 1 / np.sqrt(dot(function, function) + 1e-300))
    copy(values[new + 1], product, 1.0)
    runs.origins[new], runs.origins[new + 1] = index, runs.origins[right]
    runs.used[FACTORS] += 1 + (left > 0)
    for partner in range(1 + (right > 0) + (left > 0)):
        add_parent(runs, regressors, (0, right, new + 1)[partner], new, stepped)


@step
def cost_of_choice(runs: Runs, parent: int) -> float:
    """The log of the number of runs with as many factors."""
    return runs.choices * (1 + (runs.parents[parent, 0] > 0) + (runs.parents[parent, 1] > 0))
