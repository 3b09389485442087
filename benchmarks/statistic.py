"""How the time of one estimate grows with the rows, on one thread. Run `python -m benchmarks.statistic`."""

import math
from functools import partial

import numpy as np

from benchmarks.timing import race, show, table
from cmitest._knn.single import estimate
from cmitest._runtime.arrays import whole_numbers

# k, columns in Z, the two numbers of rows, and the most that the exponent may be
TARGETS = [*((0.2, dz, (20_000, 200_000), 1.6) for dz in range(4)), (20, 3, (100_000, 1_000_000), 1.3)]


def call(n, dz, k):
    ranks = table(n, dz)[0].to_numpy().T.argsort().argsort().astype(whole_numbers(n), order="C")
    return partial(estimate, *np.split(ranks, [1, 2]), k if k >= 1 else int(k * n), 1)


def growth(k, dz, sizes, target):
    few, many = (float(race(call(n, dz, k), budget=2)[0]) for n in sizes)
    exponent = math.log(many / few) / math.log(sizes[1] / sizes[0])
    return k, dz, f"{sizes[0]:,} to {sizes[1]:,}", 1e3 * few, 1e3 * many, exponent, target


if __name__ == "__main__":
    show(["k", "Z", "rows", "ms, fewer", "ms, more", "exponent", "target"], (growth(*target) for target in TARGETS))
