"""Least squares that grows one feature at a time, by Gram-Schmidt.

Arrays are float32 `[feature or target, row]`, padded with zeros to whole vectors. Sums run in a
fixed order with no BLAS, so a fit is the same whatever the CPU and its threads.

The *evidence* for a feature is its chi-square over all targets, less what chance gives, in
standard deviations of that.
"""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.arrays import aligned
from cmitest._runtime.jit import inline, kernel, part, step
from cmitest._runtime.vector import LANES, load, splat, store, total

DEPENDENT = 1e-6  # a feature is dropped if less than this share of its energy is new
EXACT = 1e-6  # the least residual variance, which an exact fit would otherwise make zero


class Basis(NamedTuple):
    features: np.ndarray  # orthonormal, or zero; the first is constant
    triangle: np.ndarray  # [i, j]: the weight of feature j in the i-th as it was given
    weights: np.ndarray  # [feature, target]
    coefficients: np.ndarray  # the same for the features as they were given, after `solve`
    residuals: np.ndarray
    variances: np.ndarray  # of the residuals, allowing for the features spent
    used: np.ndarray  # holds the number of features
    n: int
    inflation: float  # how much memory in the rows inflates a chi-square

    @property
    def size(self) -> int:
        return int(self.used[0])


def make_basis(targets: np.ndarray, n: int, inflation: float, capacity: int) -> Basis:
    """A fit that holds only the constant so far. Rows of `features` take no memory until written."""
    count, width = targets.shape
    basis = Basis(
        aligned((capacity + 1, width), np.float32),
        np.empty((capacity + 1, capacity + 1)),
        np.empty((capacity + 1, count)),
        np.empty((capacity + 1, count)),
        aligned((count, width), np.float32),
        np.empty(count),
        np.zeros(1, np.int64),
        n,
        inflation,
    )
    basis.residuals[:] = targets
    basis.features[0, :n], basis.features[0, n:] = 1, 0
    append(basis)
    return basis


@inline
def dot(left: np.ndarray, right: np.ndarray) -> float:
    sums = splat(0, left)
    for start in range(0, len(left), LANES):
        sums += load(left, start) * load(right, start)
    return total(sums)


@inline
def blend(out: np.ndarray, keep: float, other: np.ndarray, add: float) -> None:
    """out = keep * out + add * other"""
    for start in range(0, len(out), LANES):
        store(out, start, load(out, start) * keep + load(other, start) * add)


@step
def _move_residuals(basis: Basis, feature: int, sign: float) -> None:
    for target in range(len(basis.residuals)):
        residual = basis.residuals[target]
        blend(residual, 1.0, basis.features[feature], sign * basis.weights[feature, target])
        basis.variances[target] = max(dot(residual, residual) / max(basis.n - basis.used[0], 1), EXACT)


@kernel
def append(basis: Basis) -> None:
    """Take in the feature that has been written after the last one."""
    new = basis.used[0]
    feature = basis.features[new]
    whole = dot(feature, feature)
    for old in range(new):
        basis.triangle[new, old] = dot(feature, basis.features[old])
        blend(feature, 1.0, basis.features[old], -basis.triangle[new, old])
    rest = dot(feature, feature)
    basis.triangle[new, new] = np.sqrt(rest) if rest > DEPENDENT * whole else np.inf
    blend(feature, 1 / basis.triangle[new, new], feature, 0.0)
    for target in range(len(basis.residuals)):
        basis.weights[new, target] = dot(feature, basis.residuals[target])
    basis.used[0] += 1
    _move_residuals(basis, new, -1.0)


@kernel
def truncate(basis: Basis, size: int) -> None:
    """Give back the features from `size` on."""
    while basis.used[0] > size:
        basis.used[0] -= 1
        _move_residuals(basis, basis.used[0], 1.0)


@inline
def standard_score(basis: Basis, chi_square: float) -> float:
    return (chi_square / basis.inflation - len(basis.residuals)) / np.sqrt(2.0 * len(basis.residuals))


@inline
def plain_evidence(basis: Basis, feature: int) -> float:
    """The evidence for a feature that has been taken in."""
    energy = 0.0
    for target in range(len(basis.residuals)):
        energy += basis.weights[feature, target] ** 2 / basis.variances[target]
    return standard_score(basis, energy)


@step
def evidence(basis: Basis) -> float:
    """The evidence for the feature just written, tempered where the residuals are unusually noisy."""
    energy, feature = 0.0, basis.features[basis.used[0]]
    for target in range(len(basis.residuals)):
        along = plain = robust = splat(0, feature)
        for start in range(0, len(feature), LANES):
            value = load(feature, start)
            product = value * load(basis.residuals, (target, start))
            along, plain, robust = along + product, plain + value * value, robust + product * product
        energy += 2 * total(along) ** 2 / (total(plain) * basis.variances[target] + total(robust) + 1e-9)
    return standard_score(basis, energy)


@part
def offer(basis: Basis, bar: float) -> float:
    """The evidence for what is new in the feature just written, which is appended if that exceeds `bar`."""
    append(basis)
    truncate(basis, basis.used[0] - 1)
    found = evidence(basis)
    if found > bar:
        append(basis)
    return found


@step
def solve(basis: Basis) -> None:
    """Fill in the coefficients, by back substitution."""
    for target in range(len(basis.residuals)):
        for feature in range(basis.used[0] - 1, -1, -1):
            weight = basis.weights[feature, target]
            for later in range(feature + 1, basis.used[0]):
                weight -= basis.coefficients[later, target] * basis.triangle[later, feature]
            basis.coefficients[feature, target] = weight / basis.triangle[feature, feature]


@step
def worthwhile(run: np.ndarray, toll: float, entry: float) -> int:
    """How many leading features have the evidence to pay `toll` each, and `entry` between them."""
    best, most, gain = 0, 0.0, -entry
    for i in range(len(run)):
        gain += run[i] - toll
        if gain > most:
            best, most = i + 1, gain
    return best
