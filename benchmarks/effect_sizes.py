"""The bias and coverage of `effect_size` beside ennemi's error, and a race between the two.

Run `python -m benchmarks.effect_sizes accuracy`, or `... speed`.
"""

import argparse
import warnings
from functools import partial
from itertools import groupby

import ennemi
import numpy as np

from benchmarks.known_sizes import CASES
from benchmarks.timing import race, show, table
from cmitest import effect_size

PEER_REPEATS = 10  # ennemi is slow where Z is wide, and its errors are plain from a few data sets


def ennemi_estimate(x, y, z):
    """NaN for several columns of X, which it takes one at a time, and for a discrete Y."""
    discrete_x, discrete_y = (values.dtype.kind != "f" for values in (x, y))
    if x.ndim > 1 or discrete_y:
        return np.nan
    with warnings.catch_warnings(action="ignore"):
        return float(np.ravel(ennemi.estimate_mi(y, x, cond=z, discrete_x=discrete_x, max_threads=1))[0])


def measure(case, n, repeats, seed, peer):
    """The truth, our bias, root mean squared error, coverage and half width, and ennemi's bias."""
    truth, ours, theirs = case.truth(), [], []
    for repeat in range(repeats):
        x, y, z, options = case.draw(np.random.default_rng([seed, CASES.index(case), n, repeat]), n)
        size = effect_size(x, y, z, n_jobs=1, random_seed=0, progress=False, **options)
        ours.append((size.nats, size.low, size.high))
        if repeat < PEER_REPEATS:
            theirs.append(ennemi_estimate(x, y, z) if peer else np.nan)
    errors, low, high = np.array(ours).T - truth
    covered = np.mean((low <= 1e-9) & (high >= -1e-9))
    return truth, errors.mean(), np.sqrt(np.mean(errors**2)), covered, np.mean(high - low) / 2, np.mean(theirs) - truth


def _cells(values, digits=3):
    return ["" if np.isnan(value) else f"{value:z.{digits}f}" for value in values]


def _largest(values):
    return values[np.abs(values).argmax()]


def accuracy(n, repeats, seed, peer):
    found = {}

    def each():
        for case in CASES:
            found[case] = measure(case, n, repeats, seed, peer)
            yield case.family, case.name, *_cells(found[case])

    def families():
        for family, cases in groupby(CASES, lambda case: case.family):
            _, bias, _, covered, _, theirs = np.array([found[case] for case in cases]).T
            yield family, *_cells([_largest(bias), _largest(theirs)]), *_cells([covered.mean(), covered.min()], 2)

    print(f"\n{n} rows, {repeats} data sets a case")
    show(["family", "case", "truth", "bias", "RMSE", "coverage", "half width", "ennemi's bias"], each())
    show(["family", "largest bias", "ennemi's", "coverage", "lowest"], families())
    truth, bias, _, covered, _, _ = np.array(list(found.values())).T
    print(f"\nCoverage is {covered.mean():.3f}, and under 0.85 in {np.sum(covered < 0.85)} of {len(CASES)} cases.")
    print(f"The bias is over both 0.02 nats and 8% in {np.sum(np.abs(bias) > np.maximum(0.02, 0.08 * truth))}.")


def speed(n, dz):
    df, *roles = table(n, dz)
    x, y, z = (df[role].to_numpy() for role in roles)
    data = x[:, 0], y[:, 0] + 0.5 * x[:, 0], z if dz else None
    ours, theirs = race(partial(effect_size, *data, n_jobs=1, progress=False), partial(ennemi_estimate, *data))
    return f"{n:,}", dz, 1e3 * float(ours), 1e3 * float(theirs), float(theirs / ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--alone", action="store_true", help="leave ennemi out of the table of accuracy")
    args = parser.parse_args()
    if args.what == "speed":
        shapes = [(n, dz) for n in args.rows or (1000, 10_000, 100_000) for dz in (0, 1, 3, 20) if n * dz < 10**6]
        show(["rows", "Z", "ms, with the interval", "ennemi, ms", "ratio"], (speed(*shape) for shape in shapes))
    else:
        for rows in args.rows or (300, 1000, 5000):
            accuracy(rows, args.repeats, args.seed, not args.alone)
