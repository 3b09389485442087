"""One estimate. With no surrogates to fill the lanes, each subspace is searched on its own."""

import math
from functools import reduce

import numpy as np

from cmitest._knn.ball import Ball, add_digammas, kth_distance, make_ball, measure, stride
from cmitest._knn.digamma import UNIT, digammas
from cmitest._knn.space import Space, search_time, space_of
from cmitest._runtime.jit import kernel, signed
from cmitest._runtime.threads import parallel_for


def estimate(x: np.ndarray, y: np.ndarray, z: np.ndarray, k: int, threads: int) -> float:
    """The conditional mutual information of `[column, row]` arrays, in nats."""
    n = x.shape[1]
    joint = space_of(x, y, z)
    radii = np.empty((n, 1), joint.floor.dtype)
    parallel_for(
        lambda first, last: _find_radii(joint, make_ball(joint), k, radii, first, last),
        n,
        search_time(joint, k),
        threads,
    )

    def term(*parts: np.ndarray) -> int:
        space = space_of(*parts)
        return int(sum_digammas(space, radii[space.order], k, threads)[0])

    psi = digammas(n)
    total = (term(z) if len(z) else n * int(psi[n])) - term(x, z) - term(y, z)
    return float((psi[k] + total / n) * UNIT)


def sum_digammas(space: Space, radii: np.ndarray, k: int, threads: int) -> np.ndarray:
    """For each lane of `radii[place, lane]`, the sum of `digamma(rows within the radius)`."""
    n, lanes = radii.shape

    def work(first: int, last: int) -> np.ndarray:
        sums = np.zeros(lanes, np.int64)
        _sum_digammas(space, make_ball(space), radii, digammas(n), sums, first, last)
        return sums

    return reduce(np.add, parallel_for(work, n, search_time(space, math.isqrt(k * n)) + 5e-9 * n * lanes, threads))


@kernel
def _find_radii(space: Space, ball: Ball, k: int, radii: np.ndarray, first: int, last: int) -> None:
    reach = space.ceiling
    for place in range(first, last):
        radius = kth_distance(space, ball, place, k, reach)[1]
        radii[space.order[place], 0] = radius
        reach = radius + 3 * stride(radius)


@kernel
def _sum_digammas(
    space: Space, ball: Ball, radii: np.ndarray, psi: np.ndarray, sums: np.ndarray, first: int, last: int
) -> None:
    for place in range(first, last):
        reach = signed(0)
        for radius in radii[place]:
            reach = max(reach, radius)
        add_digammas(space, ball, measure(space, ball, place, reach), radii[place], psi, sums)
