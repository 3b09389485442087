"""The evidence for a term: the score test of adding it, summed over the targets, on the scale of minus log p."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.regressors import Regressors, learn_recurrence, raise_degree
from cmitest._regression.runs import Runs, cost_of_choice
from cmitest._regression.targets import ROUNDING_64
from cmitest._runtime.algebra import TILE, blend, copy, dot, multiply, scale
from cmitest._runtime.jit import as_index, inline, kernel, step, summing


class Errors(NamedTuple):
    """What the basis leaves of the targets."""

    residuals: np.ndarray  # [vector, row]; those past the targets are kept up to date too, but have no say
    standard: np.ndarray  # [target, row], at variance 1
    variances: np.ndarray  # of each row: halfway between the pooled variance and White's estimate


class Rules(NamedTuple):
    """What kernels take of `tuning`."""

    penalty: float
    entry: float
    step_entry: float
    margin: float
    tries: int


@inline
def evidence(chi_square: float, targets: int) -> float:
    return (chi_square - targets) / np.sqrt(2.0 * targets) + 1


@inline
def entry_of(runs: Runs, parent: int, index: int, rules: Rules) -> float:
    """The evidence that a run needs beyond its penalties. One that goes on has been chosen already."""
    return rules.entry + (0.0 if runs.taken[parent, index] > 1 else cost_of_choice(runs, parent))


@kernel
def standardize(errors: Errors, freedom: int) -> None:
    """Take out of each target part of what it shares with earlier ones, lest a strong link count each term twice.

    A weak correlation is mostly left, since it may be what the fit has still to find.
    """
    residuals, standard, variances = errors
    for row in range(len(variances)):
        variances[row] = 0.5
    for target in range(len(standard)):
        own = standard[target]
        energy = dot(residuals[target], residuals[target])
        copy(own, residuals[target], np.sqrt(freedom / energy) if energy > ROUNDING_64**2 * len(own) else 0.0)
        for other in range(target):
            correlation = min(max(dot(own, standard[other]) / freedom, -0.999), 0.999)
            blend(own, 1.0, standard[other], -correlation * abs(correlation))
        scale(own, np.sqrt(freedom / (dot(own, own) + 1e-300)))
        for row in range(len(own)):
            variances[row] += own[row] * own[row] * (0.5 / len(standard))


@kernel
def best_prefix(block: np.ndarray, standard: np.ndarray, penalty: float) -> tuple[float, int]:
    """How many of some orthonormal terms bring the most evidence beyond a penalty for each; and that gain.

    The variance is White's, midway between the fits with and without the term, and never below the pooled one.
    """
    best, length, gain = -np.inf, 0, 0.0
    for term in range(len(block)):
        chi_square = 0.0
        for target in range(len(standard)):
            weight = dot(block[term], standard[target])
            chi_square += weight * weight / max(_white_variance(block[term], standard[target], weight / 2), 1.0)
        if chi_square > 0:
            gain += evidence(chi_square, len(standard)) - penalty
            if gain > best:
                best, length = gain, term + 1
    return best, length


@summing
def _white_variance(term: np.ndarray, errors: np.ndarray, weight: float) -> float:
    total = 0.0
    for row in range(len(term)):
        product = term[row] * (errors[row] - weight * term[row])
        total += product * product
    return total


@summing
def _add_products(term: np.ndarray, errors: Errors, start: int, sums: np.ndarray) -> None:
    """Add the term's product with each target, and last its variance, over the rows from `start`."""
    standard, last = errors.standard, len(errors.standard) - 1
    variances, of_first, of_last = errors.variances[start:], standard[0, start:], standard[last, start:]
    variance = first_sum = last_sum = 0.0
    for row in range(len(term)):  # most questions have two targets, and one pass then does it all
        value = term[row]
        variance += value * value * variances[row]
        first_sum, last_sum = first_sum + value * of_first[row], last_sum + value * of_last[row]
    sums[0], sums[last + 1] = sums[0] + first_sum, sums[last + 1] + variance
    for target in range(1, last + 1):
        sums[target] += last_sum if target == last else dot(term, standard[target, start:])


@kernel
def screen(
    regressors: Regressors,
    runs: Runs,
    errors: Errors,
    rules: Rules,
    stride: int,
    scratch: np.ndarray,
    sums: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Score the runs of some parents on every `stride`-th tile of rows, as if they were orthogonal to the basis."""
    values, targets = regressors.values, len(errors.standard)
    for parent in range(first, last):
        left, right = runs.parents[parent, 0], runs.parents[parent, 1]
        for index in range(runs.limit.shape[1]):
            taken, limit, recurrence = (
                runs.taken[parent, index],
                runs.limit[parent, index],
                regressors.recurrence[index],
            )
            runs.promise[parent, index] = -np.inf
            if limit <= taken:
                continue
            learn_recurrence(regressors, index, limit, scratch)
            for place in range(limit - taken):
                for target in range(targets + 1):
                    sums[place, target] = 0.0
            for start in range(0, values.shape[1], stride * TILE):
                rows, size = slice(start, start + TILE), min(TILE, values.shape[1] - start)
                multiply(scratch[0, :size], values[left, rows], values[right, rows])
                copy(scratch[1, :size], scratch[0], 0.0)
                for degree in range(1, limit + 1):
                    raised = scratch[degree % 2, :size]
                    raise_degree(raised, scratch[1 - degree % 2], values[index, rows], recurrence, degree)
                    if degree > taken:
                        _add_products(raised, errors, start, sums[degree - taken - 1])
            gain = -entry_of(runs, parent, index, rules)
            for place in range(limit - taken):
                squares = 0.0
                for target in range(targets):
                    squares += sums[place, target] * sums[place, target]
                gain += evidence(squares / (sums[place, targets] + 1e-300), targets) - rules.penalty
                if gain > runs.promise[parent, index]:
                    runs.promise[parent, index], runs.end[parent, index] = gain, taken + place + 1


@step
def write_best_step(parent: np.ndarray, levels: np.ndarray, count: int, errors: Errors, scratch: np.ndarray) -> float:
    """Put in `scratch[0]` the best step under a parent, at the peak of the cumulative sums. Return its chi-square."""
    product, energy, sums, squares = scratch[0], scratch[1], scratch[2], scratch[3]
    multiply(sums, parent, parent)
    multiply(product, sums, errors.variances)
    _accumulate(product, levels, energy[:count])
    whole = energy[count - 1] + 1e-300
    copy(squares, parent, 0.0)
    for target in range(len(errors.standard)):
        multiply(product, parent, errors.standard[target])
        _accumulate(product, levels, sums[:count])
        slope = sums[count - 1] / whole
        for level in range(count):
            squares[level] += (sums[level] - slope * energy[level]) * (sums[level] - slope * energy[level])
    best, last = 0.0, 0
    for level in range(count - 1):
        variance = energy[level] * (whole - energy[level]) + 1e-9 * whole * whole
        if squares[level] > best * variance:
            best, last = squares[level] / variance, level
    for row in range(len(levels)):
        product[row] = levels[row] > last
    return best * whole


@step
def _accumulate(values: np.ndarray, levels: np.ndarray, sums: np.ndarray) -> None:
    """The sum of the values up to each level."""
    for level in range(len(sums)):
        sums[level] = 0.0
    for row in range(len(levels)):
        sums[as_index(levels[row])] += values[row]
    for level in range(1, len(sums)):
        sums[level] += sums[level - 1]
