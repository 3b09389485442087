"""The one forward selection, in the manner of MARS (Friedman 1991) but with runs of polynomials as well as steps.

Each round screens every run, and then tries the most promising exactly.
"""

from functools import partial

import numpy as np

from cmitest._regression.basis import Basis, keep, offer
from cmitest._regression.evidence import Errors, Rules, best_prefix, entry_of, screen, standardize, write_best_step
from cmitest._regression.regressors import Regressors, learn_recurrence, write_polynomials
from cmitest._regression.runs import PARENTS, Runs, adopt, cost_of_choice, first_runs
from cmitest._rows.whitening import whiten
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, blend, copy, dot, multiply, project
from cmitest._runtime.jit import kernel, step
from cmitest._runtime.threads import parallel_for

SCREENED = 40  # times the root of the rows: those that a screen reads. A term that they hide could bias nothing
FEW_ROWS = 50_000  # speed only: with more, each try is a call of its own, since Ctrl-C waits for it


class Selection:
    """Grows a basis, for one set of targets after another."""

    def __init__(self, basis: Basis, regressors: Regressors, relevance: np.ndarray) -> None:
        self.basis, self.regressors, self.runs = basis, regressors, first_runs(regressors, relevance)
        self.rules = Rules(tuning.PENALTY, tuning.ENTRY, tuning.STEP_ENTRY, tuning.MARGIN, tuning.TRIES)
        self._scratch = blank(7, basis.n)

    def aim(self, residuals: np.ndarray, targets: int) -> None:
        """Select for the first `targets` of these residuals from the basis. All of them are kept up to date."""
        block = blank(targets + 1, self.basis.n)
        self.errors = Errors(residuals, block[1:], block[0])
        self._sums = np.empty((self.regressors.recurrence.shape[1], targets + 1))
        standardize(self.errors, self.basis.freedom)

    def shorten(self) -> None:
        """Look no further than a few degrees past those that are in: a spread or a shape changes slowly."""
        np.minimum(self.runs.limit[0], self.runs.taken[0] + 2 * tuning.DEGREE, out=self.runs.limit[0])

    def renew(self, side: int, fitted: np.ndarray) -> None:
        """Offer the fitted values of X or Y as a regressor, so that a function of an index takes few terms."""
        index = self.regressors.renew(side, fitted)
        self.runs.taken[0, index], self.runs.limit[0, index] = 0, min(self.regressors.degrees[index], 2 * tuning.DEGREE)

    def round(self, limit: int, beyond: int = 0) -> bool:
        """Add runs, until there are `limit` terms in all, and return whether any were. The last may go `beyond`."""
        basis, runs, scored, size = self.basis, self.runs, self.errors, self.basis.size
        if size + 2 > limit:
            return False
        if basis.whitening.acts:  # then a term need not be whitened to be scored
            scored = scored._replace(standard=scored.standard.copy())
            whiten(basis.whitening, scored.standard, basis.sums, True)
        stride, parents = max(int(basis.n**0.5 / SCREENED), 1), int(runs.used[PARENTS])
        work = partial(screen, self.regressors, runs, scored, self.rules, stride, self._scratch, self._sums)
        parallel_for(work, parents, 1e-9 * scored.standard.size * parents * runs.limit.shape[1] / stride, 1)
        places, failures = (-runs.promise[:parents].ravel()).argsort()[: self.rules.tries], 0
        for some in places[:, None] if basis.n > FEW_ROWS else [places]:
            state = basis, self.regressors, runs, self.errors, scored, self.rules, self._scratch
            failures = _try_runs(*state, some, limit, limit + beyond, failures)
        return basis.size > size

    def accept(self, block: np.ndarray) -> None:
        """Take in terms that have been offered to the basis."""
        _accept(self.basis, self.errors, block)


@kernel
def _accept(basis: Basis, errors: Errors, block: np.ndarray) -> None:
    first = basis.used[0]
    keep(basis, block)
    project(basis.terms[first : basis.used[0]], errors.residuals, basis.coefficients)
    standardize(errors, basis.n - basis.absorbed - basis.used[0])


@kernel
def _try_runs(
    basis: Basis,
    regressors: Regressors,
    runs: Runs,
    errors: Errors,
    scored: Errors,
    rules: Rules,
    scratch: np.ndarray,
    places: np.ndarray,
    limit: int,
    most: int,
    failures: int,
) -> int:
    """Take each run, or else a step in its column, if the evidence calls for it. Count those that fail."""
    values, product, function = regressors.values, scratch[6], scratch[0]
    for place in places:
        parent, index = place // len(regressors.degrees), place % len(regressors.degrees)
        size, taken, column = basis.used[0], runs.taken[parent, index], regressors.source[index]
        if 2 * failures >= rules.tries or size + 2 > limit or runs.promise[parent, index] == -np.inf:
            break
        multiply(product, values[runs.parents[parent, 0]], values[runs.parents[parent, 1]])
        end = min(int(rules.margin * runs.end[parent, index]) + 1, regressors.degrees[index], taken + most - size)
        run, jump = basis.terms[size : size + end - taken], scratch[4:6]
        learn_recurrence(regressors, index, end, scratch)
        write_polynomials(regressors, index, product, taken, run, scratch)
        offer(basis, size, run)
        gain, length = best_prefix(run, errors.standard, rules.penalty)
        step_gain = -np.inf
        if gain > 0 and column >= 0 and regressors.counts[column] > 3:  # a step shows in the polynomials too
            cost = rules.entry + cost_of_choice(runs, parent) + rules.step_entry
            # Its chi-square leaves out what the basis holds of it already, which is seldom over half.
            if write_best_step(product, regressors.levels[column], regressors.counts[column], scored, scratch) > cost:
                multiply(jump[0], product, function)
                copy(jump[1], product, 1.0)
                offer(basis, size, jump)
                step_gain = best_prefix(jump[:1], errors.standard, rules.penalty)[0] - cost
        gain -= entry_of(runs, parent, index, rules)
        if max(gain, step_gain) <= 0:
            failures += 1
            continue

        for factor in runs.parents[parent, 0], runs.parents[parent, 1], index:
            runs.relevance[runs.origins[factor]] += max(gain, step_gain)
        stepped = step_gain > gain
        if not stepped:
            end = min(int(rules.margin * (taken + length)), end)
            runs.taken[parent, index] = end
            runs.limit[parent, index] = min(
                max(2 * end + runs.degree, runs.limit[parent, index]), regressors.degrees[index]
            )
            polynomials = basis.terms[size + len(run) : size + len(run) + length]
            write_polynomials(regressors, index, values[0], taken, polynomials, scratch)
            _write_fitted_function(polynomials, product, scored.standard, scratch)
        for _ in range(1 + stepped):  # a step has two sides
            adopt(runs, regressors, parent, product, index, function, stepped)
            blend(function, -1.0, values[0], 1.0)
        _accept(basis, errors, jump if stepped else run[: end - taken])
    return failures


@step
def _write_fitted_function(
    polynomials: np.ndarray, parent: np.ndarray, standard: np.ndarray, scratch: np.ndarray
) -> None:
    """Put in `scratch[0]` the sum of polynomials that multiplies the parent, in the target where it is largest."""
    best, weighted, function = -1.0, scratch[1], scratch[2]
    for target in range(len(standard)):
        multiply(weighted, parent, standard[target])
        copy(function, parent, 0.0)
        for term in range(len(polynomials)):
            blend(function, 1.0, polynomials[term], dot(weighted, polynomials[term]))
        energy = dot(function, function)
        if energy > best:
            best = energy
            copy(scratch[0], function, 1.0)
