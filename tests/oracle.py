"""The default test as docs/method.md states it, in slow and plain NumPy and SciPy.

It starts from a fit, whose selection is a search that the page does not pin down, and is handed the random parts of
the neighbour test. Vectors are 1-D arrays with an entry for each row.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize, stats

from cmitest._rows.groups import Groups
from cmitest._rows.series import Series
from cmitest._runtime import tuning
from cmitest._runtime.algebra import DEPENDENT

# The fit.


def least_squares_residuals(design, vectors):
    """Both have a column for each vector."""
    return vectors - design @ np.linalg.lstsq(design, vectors, rcond=1e-11)[0] if design.size else vectors


def dummies(sets, n):
    """A column for each level of each set, which is a pair of the levels and the variable that they multiply."""
    return np.reshape([(levels == level) * variable for levels, variable in sets for level in set(levels)], (-1, n)).T


def series_whitening(phi, n):
    matrix = np.eye(n) - phi * np.eye(n, k=-1)
    matrix[0, 0] = np.sqrt(1 - phi**2)
    return matrix


def group_whitening(labels, intraclass):
    """The inverse root of the covariance under random effects, in units of the variance within groups."""
    sizes, vectors = np.linalg.eigh(np.eye(len(labels)) + (labels[:, None] == labels) * intraclass / (1 - intraclass))
    return vectors / np.sqrt(sizes) @ vectors.T


def residual_maker(basis):
    """The matrix that absorbs fixed effects, whitens, and projects off the terms, in that order."""
    n, (phi, labels, weights) = basis.n, basis.whitening
    whitening = series_whitening(phi, n)
    if len(labels):
        whitening = np.eye(n) - (labels[:, None] == labels) * np.outer(weights, weights)
    absorbing = least_squares_residuals(dummies(zip(*basis.effects, strict=True), n), np.eye(n))
    return least_squares_residuals(basis.span[:, :n].T, whitening @ absorbing)


def leverages(basis):
    """Those of the terms and of each set of fixed effects add."""
    designs = [basis.span[:, : basis.n].T] + [dummies([each], basis.n) for each in zip(*basis.effects, strict=True)]
    return sum((design * np.linalg.pinv(design).T).sum(axis=1) for design in designs)


def gram_schmidt(vectors, earlier=()):
    """One that depends on those before it becomes 0."""
    done = list(earlier)
    for vector in vectors:
        left = least_squares_residuals(np.transpose(done), vector)
        done.append(left / np.linalg.norm(left) if left @ left > DEPENDENT else 0 * left)
    return done[len(earlier) :]


def polynomials(values, degree):
    """From degree 0, each with mean square 1."""
    found = [np.full(len(values), len(values) ** -0.5)]
    for _ in range(degree):
        found += gram_schmidt([values * found[-1]], found)
    return np.array(found) * len(values) ** 0.5


def standardized(residuals, freedom):
    found = []
    for own in residuals:
        own = own * np.sqrt(freedom / (own @ own))
        for other in found:
            rho = own @ other / freedom
            own = own - rho * abs(rho) * other
        found.append(own * np.sqrt(freedom / (own @ own)))
    return np.array(found)


def evidence(chi_square, targets):
    return 1 + (chi_square - targets) / np.sqrt(2 * targets)


def exact_chi_square(term, errors):
    return sum((term @ e) ** 2 / max(term**2 @ (e - term * (term @ e) / 2) ** 2, 1) for e in errors)


def screened_chi_square(term, errors):
    return ((errors @ term) ** 2).sum() / (term**2 @ row_variances(errors))


def row_variances(errors):
    return (1 + (errors**2).mean(axis=0)) / 2


def best_prefix(chi_squares, targets, penalty):
    """The gain of the best first terms, and their number."""
    gains = np.cumsum([evidence(each, targets) - penalty for each in chi_squares])
    return gains.max(), gains.argmax() + 1


def best_step(parent, levels, errors):
    """The highest chi-square of a step under a parent, and that step."""
    steps, weights = [levels > cut for cut in range(levels.max())], parent**2 * row_variances(errors)
    found = [screened_chi_square(parent * (step - np.average(step, weights=weights)), errors) for step in steps]
    return max(found), steps[np.argmax(found)]


# The features.


def cosines(ranks, orders):
    return [np.cos(j * np.pi * (ranks + 0.5) / len(ranks)) for j in orders]


def raw_features(side, exact):
    families = {name: [] for name in ("trend", "square", "slow", "fast", "fitted", "own")}
    for target in side:
        column, n = target.column, len(target.values)
        curved = not column.nominal and len(column.counts) > 2
        u = target.values if target.discrete else stats.norm.ppf((target.ranks + 0.5) / n)
        families["trend"].append(u := u / np.sqrt(np.mean(u**2)))
        if curved or not target.discrete:
            families["square"].append(np.minimum(u**2, tuning.LARGEST**2))
        if not target.discrete:
            families["slow"] += cosines(target.ranks, range(3, 6))
            families["fast"] += cosines(target.ranks, range(6, 11))
        if curved and (target.discrete or target.explained):
            families["own"] += cosines(
                np.floor(stats.rankdata(column.levels) - 1), range(2, min(6, len(column.counts)))
            )
        if curved and target.explained and not exact:
            families["fitted"] += cosines(np.floor(stats.norm.cdf(target.centre) * (n - 1)), range(2, 7))
    for (a, u), (b, v) in combinations(zip(side[:16], families["trend"], strict=False), 2):
        if a.column is not b.column:
            families["square"].append(u * v)
    for name, family in families.items():
        most = min(64 if name == "trend" else 16, max(n // 8, 1), len(family))
        families[name] = [sum(family[first::most]) / np.sqrt(n) for first in range(most)]
    return families


def weights_in(column):
    if column.nominal and len(column.counts) > 2:
        return [1.0 * (column.levels == level) for level in np.argsort(column.counts, kind="stable")[::-1][1:8]]
    scores = stats.zscore(stats.norm.ppf((stats.rankdata(column.levels) - 0.5) / len(column.levels)))
    w = scores / np.hypot(tuning.SQUASH, scores)
    return [w, w**2][: len(column.counts) - 1]


def features(fit, side):
    """For each name, a list of families: one at most, but for the weighted ones."""
    maker, span, found, earlier = residual_maker(fit.basis), fit.basis.span[:, : fit.basis.n].T, {}, []
    for name, family in raw_features(side, fit.cells is not None).items():
        family = [maker @ f for f in family]
        if fit.basis.whitening.persistence:
            family = [f.clip(-tuning.JUMP * abs(f).mean(), tuning.JUMP * abs(f).mean()) for f in family]
            family = [least_squares_residuals(span, f) for f in family]
        if name in ("fitted", "own"):
            earlier = [f for before in ("trend", "fitted") for each in found.get(before, []) for f in each]
        family = gram_schmidt(family, earlier)
        found[name], earlier = [family] if family else [], earlier + family

    def weighted(weights, trends=found["trend"][0][:4]):
        return gram_schmidt([w * f / (np.linalg.norm(w * f) or 1) for w in weights for f in trends], trends)

    columns = [weights_in(column) for column in fit.z[: min(16, fit.basis.n // 16)]]
    found["trend by column"] = [weighted(weights) for weights in columns]
    found["trend by pair"] = [weighted([a[0] * b[0]]) for a, b in combinations(columns[:4], 2)]
    return found


# The sums.


class Sum(NamedTuple):
    value: float
    variance: float
    deviate: float
    cumulants: np.ndarray


def cumulants(f, g, freedom):
    n = len(f)
    fourth = [np.sum(each**4) - 3 * (each @ each) ** 2 / n for each in (f, g)]
    return np.array([(f @ f) * (g @ g) / freedom, np.sum(f**3) * np.sum(g**3) / n, fourth[0] * fourth[1] / n])


def student(value, variance, kappa, freedom):
    return Sum(value, variance, value / np.sqrt(max(variance - value**2 / (2 * freedom), variance / 2)), kappa)


def robust_sum(products, leverage, kappa, freedom):
    white = max(np.sum(products**2 / np.maximum(1 - leverage, 0.2)) - products.sum() * kappa[1] / kappa[0], 0)
    return student(products.sum(), max(white, (white + kappa[0]) / 2), kappa, freedom)


def sum_in_cells(f, g, cells):
    members = [cells == cell for cell in set(cells)]
    kappa = sum(cumulants(f[rows], g[rows], max(rows.sum() - 1, 1)) for rows in members)
    return student(f @ g, kappa[0] + 1e-300, kappa, len(f) - len(members))


def sum_in_groups(f, g, labels, span, freedom):
    members = dummies([(labels, 1.0)], len(f))
    unit = members / np.sqrt(members.sum(axis=0))
    leverage = ((span @ unit) ** 2).sum(axis=0)
    between = max(len(leverage) - leverage.sum(), 1)
    kappa = cumulants(f @ unit, g @ unit, between)
    kappa += cumulants(f - unit @ (f @ unit), g - unit @ (g @ unit), max(freedom - between, 1))
    return robust_sum((f * g) @ members, leverage, kappa, between)


def sum_in_series(f, g, independent, span, freedom, phi):
    n, size = len(f), fft.next_fast_len(len(f), real=True)
    count = max(int(size / max(n**0.75 / tuning.BAND, 2)), 1)
    bands = np.split(np.arange(size), np.arange(1, count) * size // count)
    taper = np.minimum(np.arange(size) / len(bands[0]), 1)
    a, b = (taper * fft.dct(each, n=size, norm="ortho") for each in (f, g))
    free = 1 - (fft.dct(span, n=size, norm="ortho") ** 2).sum(axis=0) - (size - freedom - len(span)) / size
    variance = sum((a[band] @ a[band]) * (b[band] @ b[band]) / max(free[band].sum(), 1) for band in bands)
    variance *= max(independent.variance / independent.cumulants[0], 1)
    if phi:
        length = min(round(2 * (1 + phi) / (1 - phi)), max(n // 16, 1))
        stretches = np.add.reduceat(f * g, np.arange(0, n, length))
        variance = max(variance, len(stretches) * stretches.var(ddof=1))
    return Sum(a @ b, variance, a @ b / np.sqrt(variance), independent.cumulants)


def sum_of(f, g, fit, leverage):
    span, freedom = fit.basis.span[:, : len(f)], fit.basis.freedom
    if not f.any() or not g.any():
        return Sum(0.0, 0.0, 0.0, np.zeros(3))
    if fit.cells is not None:
        return sum_in_cells(f, g, fit.cells)
    if isinstance(fit.rows, Groups):
        return sum_in_groups(f, g, fit.rows.labels, span, freedom)
    found = robust_sum(f * g, leverage, cumulants(f, g, freedom), freedom)
    if isinstance(fit.rows, Series):
        return sum_in_series(f, g, found, span, freedom, fit.basis.whitening.persistence)
    return found


def saddlepoint_deviance(z, kappa):
    """Twice the Legendre transform of the cumulant generating function of jumps up and down at Poisson rates."""
    skew = np.sign(z) * kappa[1] / kappa[0] ** 1.5
    jump = np.sqrt(max(kappa[2] / kappa[0] ** 2, skew**2 + 1e-8))
    up, down = ((1 + sign * max(skew, 0) / jump) / (2 * jump**2) for sign in (1, -1))

    def slope(t):
        return jump * (up * np.expm1(jump * t) - down * np.expm1(-jump * t)) - abs(z)

    t = optimize.brentq(slope, 0, min(2 * abs(z) + 1, 50 / jump))
    return 2 * (t * abs(z) - up * (np.expm1(jump * t) - jump * t) - down * (np.expm1(-jump * t) + jump * t))


def bias_bound(of_x, of_y, freedom, rho):
    """From the t values of two targets on the selected terms."""
    shares = [a * b - rho * (a**2 + b**2) / 2 for a, b in zip(of_x, of_y, strict=True)]
    m = sum(s / max(1, abs(s) / tuning.MARGINAL) ** 2 for s in shares)
    return tuning.BIAS * np.sign(m) * max(abs(m) - tuning.MARGINAL, 0) / np.sqrt(freedom)


def nearby_bias(f, g, chain):
    """Of the sum of their products."""
    first, second = ((f[chain[:-2]] * g[later] + f[later] * g[chain[:-2]]) / 2 for later in (chain[1:-1], chain[2:]))
    if not first.any():
        return 0.0
    decay, t = np.clip(1 - second.sum() / first.sum(), 0, 1), first.sum() / np.linalg.norm(first)
    return first.sum() * (1 + tuning.BEYOND * decay) * max(1 - (tuning.NEARBY / t) ** 2, 0) * len(f) / len(chain)


# The probes.


class Probe(NamedTuple):
    kind: str
    weight: float
    pvalue: float


def covariance_probes(fit, chain):
    """And the discount. In the chain of rows, each is near the next in Z."""
    x, y, leverage = features(fit, fit.x), features(fit, fit.y), leverages(fit.basis)
    lone, trends = len(fit.x) == len(fit.y) == 1, list(product(x["trend"][0], y["trend"][0]))
    rho = sum_of(*trends[0], fit, leverage).value if lone else 0
    bounds = np.array([bias_bound(a.t, b.t, fit.basis.freedom, rho) for a, b in product(fit.x, fit.y)])

    def nearby(f, g):
        shows = fit.z and fit.cells is None and fit.rows.name == "guided" and f.any() and g.any()
        return nearby_bias(f, g, chain) / np.sqrt(sum_of(f, g, fit, leverage).variance) if shows else 0.0

    along = [max(nearby(f, g) * np.sign(sum_of(f, g, fit, leverage).value), 0) for f, g in trends]
    near, missed = np.sqrt(np.mean(np.square(along))), tuning.BIAS * np.sqrt(np.mean(bounds**2))

    def probe(kind, weight, pairs):
        squares = []
        for f, g in pairs:
            z = (found := sum_of(f, g, fit, leverage)).deviate
            bias = 0 if kind == "varies with Z" else nearby(f, g) + (bounds[0] if kind == "trend" and lone else 0)
            z = np.sign(z) * max(abs(z) - abs(bias), 0) if z * bias > 0 else z
            if kind == "trend":
                z /= np.hypot(1, tuning.UNSURE * (near + missed) if lone else tuning.UNSURE * near + missed)
            else:
                z /= np.hypot(1, near + missed)
            if found.cumulants[0] > DEPENDENT:
                squares.append(saddlepoint_deviance(z, found.cumulants))
        return [Probe(kind, weight, stats.chi2.sf(sum(squares), len(squares)))] if squares else []

    probes = []
    for (first, second), weight in tuning.WEIGHTS.items():
        for one, other in [(x, y)] if first == second else [(x, y), (y, x)]:
            for a, b in product(one[first], other[second]):
                pairs = list(product(a, b))
                if second.startswith("trend by"):
                    for pair in pairs:
                        probes += probe("varies with Z", weight / len(other[second]) / len(pairs), [pair])
                else:
                    probes += probe("trend" if first == second == "trend" else "curve or spread", weight, pairs)
    return probes, np.hypot(1, near + missed)


def many_level_probe(trends, levels):
    """The products of different rows of a level, summed, against a chi-square with Satterthwaite's freedom."""
    parts = [np.outer(f[levels == level], f[levels == level]) for f in trends for level in set(levels)]
    parts = [(part - np.diag(part.diagonal())) / len(part) for part in parts]
    variances = np.array([2 * (part**2).sum() for part in parts])
    deviate = sum(part.sum() for part in parts) / np.sqrt(variances.sum())
    freedom = max(variances.sum() ** 2 / (variances**2).sum(), 1)
    pvalue = stats.chi2.sf(freedom + deviate * np.sqrt(2 * freedom), freedom)
    return Probe("trend", tuning.WEIGHTS["trend", "trend"], pvalue)


def g_and_moments(x, y, z):
    """All three are codes."""
    g = mean = variance = 0
    for cell in set(z):
        table = stats.contingency.crosstab(x[z == cell], y[z == cell]).count
        if min(table.shape) > 1:
            g += stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
            n, of_x, of_y, slopes = table.sum(), table.sum(axis=1), table.sum(axis=0), np.zeros(table.shape)
            for (i, a), (j, b) in product(enumerate(of_x), enumerate(of_y)):
                counts = np.arange(min(a, b) + 1)
                chances, expected = stats.hypergeom.pmf(counts, n, a, b), a * b / n
                terms = 2 * (counts * np.log(np.maximum(counts, 1) / expected) - counts + expected)
                slopes[i, j] = chances @ (terms * (counts - expected)) / (chances @ (counts - expected) ** 2)
                rest = terms - chances @ terms - slopes[i, j] * (counts - expected)
                mean += chances @ terms
                variance += chances @ rest**2 / ((1 - a / n) * (1 - b / n))
            rows, columns = (np.diag(each) - np.outer(each, each) / n for each in (of_x, of_y))
            variance += slopes.ravel() @ np.kron(rows, columns) @ slopes.ravel() / (n - 1)
    return g, mean, variance


def table_probe(x, y, z):
    g, mean, variance = g_and_moments(x, y, z)
    scale = variance / (2 * mean)
    return Probe("any form", tuning.TABLE_WEIGHT, stats.chi2.sf(g / scale, max(mean / scale, 1)))


def box(size, k):
    """The ranks on either side of a row, in X and in Y."""
    of_y = min(int(np.sqrt(k * size) / 2), (size - 1) // 4, 32)
    return min(int(k * size / (4 * max(of_y, 1))), (size - 1) // 4), of_y


def sum_of_log_counts(x, y, k):
    """In one cell."""
    inside = True
    for values, reach in zip((x, y), box(len(x), k), strict=True):
        ranks = values.argsort().argsort().astype(np.int16)
        apart = abs(ranks[:, None] - ranks)
        inside = inside & (np.minimum(apart, len(x) - apart) <= reach)
    return np.log(inside.sum(axis=1) - 0.5).sum()


def free_mean(size, k):
    """Of that sum, under free shuffles."""
    a, b = box(size, k)
    others = np.arange(2 * min(a, b) + 1)
    return (
        size * stats.hypergeom.pmf(others, size - 1, 2 * a, 2 * b) @ np.log(others + 0.5)
        if a and b
        else size * np.log(0.5)
    )


class Draws(NamedTuple):
    """What chance decides in the neighbour test."""

    cells: list  # of arrays of rows
    donors: np.ndarray  # in shuffle s, row i takes the X of `donors[s, i]`
    ties: list  # for X and for Y, the ranks by which ties are broken


def neighbour_probes(fit, draws, discount):
    """For sides of one column."""
    cells, donors, ties = draws
    keys = (side[0].column.levels if side[0].discrete else side[0].values for side in (fit.x, fit.y))
    x, y = (np.lexsort(pair).argsort() for pair in zip(ties, keys, strict=True))
    rows, (fine, coarse), probes = np.concatenate(cells), tuning.NEIGHBOURS, []
    for parts, k in ([rows], np.clip(4096 / len(rows), 0.5, fine)), (cells if fit.z else [rows], coarse):
        found, *null = (sum(sum_of_log_counts(v[part], y[part], k) for part in parts) for v in (x, *x[donors]))
        mean, sd = np.mean(null), np.std(null, ddof=1)
        kept = max(mean - sum(free_mean(len(part), k) for part in parts) - 2 * sd / np.sqrt(len(null)), 0)
        t = (found - mean - tuning.NEIGHBOUR_BIAS * kept) / sd / discount
        probes.append(Probe("any form", tuning.NEIGHBOURS_WEIGHT, stats.t.sf(t, 15)))
    return probes


def cauchy(probes):
    _, weights, pvalues = zip(*probes, strict=True)
    return stats.cauchy.sf(np.average(stats.cauchy.isf(np.minimum(pvalues, 0.95)), weights=weights))


def all_probes(fit, chain, draws):
    """For sides of one column."""
    (probes, discount), (x, y) = covariance_probes(fit, chain), (side[0].column for side in (fit.x, fit.y))
    for column, other in (x, fit.y), (y, fit.x):
        if column.nominal and len(column.counts) > tuning.INDICATORS:
            probes.append(many_level_probe(features(fit, other)["trend"][0], column.levels))
    few = all(target.discrete and len(target.column.counts) <= tuning.INDICATORS for target in fit.x + fit.y)
    if few and fit.cells is not None:
        return [*probes, table_probe(x.levels, y.levels, fit.cells)]
    return probes + neighbour_probes(fit, draws, discount)
