"""How the time of one estimate grows with the rows, on one thread. Run `python -m benchmarks.statistic`."""

import math
from functools import partial

import numpy as np

from benchmarks.timing import race, show, table
from cmitest._knn.single import estimate
from cmitest._runtime.arrays import whole_numbers

# The kind of columns, k, columns in Z, the two numbers of rows, and the most that the exponent may be
TARGETS = [
    *(("ranks", 0.2, dz, (20_000, 200_000), 1.6) for dz in range(4)),
    *((kind, 0.2, dz, (20_000, 200_000), 1.6) for kind in ("binary", "standardised", "tied") for dz in (1, 3)),
    ("ranks", 20, 3, (100_000, 1_000_000), 1.3),
]


def columns(kind, n, dz):
    """X, Y and Z as the statistic gets them. "binary" is for X and Y, and "tied" is standardised from a few values."""
    values = table(n, dz)[0].to_numpy().T.copy()
    jitter = 1e-6 * np.random.default_rng(1).random(values.shape)
    if kind in ("standardised", "tied"):
        values = values.round() + jitter if kind == "tied" else values
        return np.split(values / values.std(axis=1, keepdims=True), [1, 2])
    if kind == "binary":
        values[:2] = (values[:2] > 0) + jitter[:2]
    ranks = values.argsort().argsort().astype(whole_numbers(n))
    if kind == "binary":  # the levels of one are set apart, and the other is ranked with its ties broken
        ranks[0] = (values[0] >= 1) * (n - 1)
    return np.split(ranks, [1, 2])


def call(kind, n, dz, k):
    return partial(estimate, *columns(kind, n, dz), k if k >= 1 else int(k * n), 1)


def growth(kind, k, dz, sizes, target):
    calls = [call(kind, n, dz, k) for n in sizes]
    few, many = (float(race(each, budget=2)[0]) for each in calls)
    exponent = math.log(many / few) / math.log(sizes[1] / sizes[0])
    return kind, k, dz, f"{sizes[0]:,} to {sizes[1]:,}", 1e3 * few, 1e3 * many, exponent, target


if __name__ == "__main__":
    header = ["columns", "k", "Z", "rows", "ms, fewer", "ms, more", "exponent", "target"]
    show(header, (growth(*target) for target in TARGETS))
    ranks, binary = race(*(call(kind, 50_000, 5, 0.2) for kind in ("ranks", "binary")))
    print(f"\nOn 50,000 rows with five columns in Z, binary X and Y take {binary / ranks:.2f} times as long as ranks.")
