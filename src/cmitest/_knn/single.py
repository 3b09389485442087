"""One estimate: by measuring every pair, by counting in boxes of ranks, or by searching a tree for each space."""

import math
from functools import reduce

import numpy as np

from cmitest._knn.axes import count_on_line
from cmitest._knn.ball import Ball, add_digammas, count_below, kth_distance, make_ball, measure, stride
from cmitest._knn.boxes import boxes_pay, sum_in_boxes
from cmitest._knn.digamma import UNIT, digammas
from cmitest._knn.pairs import pairs_pay, sum_over_pairs
from cmitest._knn.space import Space, make_space, search_time
from cmitest._runtime.jit import kernel, signed
from cmitest._runtime.threads import Report, parallel_for, weighted

RADII_SHARE = 0.4  # of the progress through the trees; about what finding the radii takes


def estimate(x: np.ndarray, y: np.ndarray, z: np.ndarray, k: int, threads: int, report: Report = None) -> float:
    """The conditional mutual information of `[column, row]` arrays, in nats.

    `report` is passed each share of the work that is done.
    """
    columns = np.concatenate((z, x, y))
    width, n = columns.shape
    if pairs_pay(width, n, columns.dtype):
        way = sum_over_pairs
    else:
        way = sum_in_boxes if boxes_pay(width, n, columns.dtype, k) else _sum_in_trees
    total = way(columns, len(z), len(x), k, threads, report)
    return (digammas(n).item(k) + total / n) * UNIT


def _sum_in_trees(columns: np.ndarray, dz: int, dx: int, k: int, threads: int, report: Report) -> int:
    """The same as `sum_over_pairs`, for any k and any number of columns."""
    width, n = columns.shape
    joint, psi = make_space(columns, width), digammas(n)
    radii = np.empty((n, 1), joint.floor.dtype)
    parallel_for(
        lambda first, last: _find_radii(joint, make_ball(joint), k, radii, first, last),
        n,
        search_time(joint, k) * radii.itemsize,  # each distance is compared many times, at a cost for each byte
        threads,
        weighted(report, RADII_SHARE),
    )
    part = weighted(report, (1 - RADII_SHARE) / (3 if dz else 2))

    def term(subspace: np.ndarray) -> int:
        if len(subspace) == 1:
            if part:
                part(1)
            return int(psi.take(count_on_line(subspace, radii[:, 0].view(columns.dtype))).sum())
        space = make_space(subspace, len(subspace))
        return int(sum_digammas(space, radii[space.order], k, threads, part)[0])

    z, xz, y = columns[:dz], columns[: dz + dx], columns[dz + dx :]
    return (term(z) if dz else n * int(psi[n])) - term(xz) - term(np.concatenate((z, y)))


def sum_digammas(space: Space, radii: np.ndarray, k: int, threads: int, report: Report = None) -> np.ndarray:
    """For each lane of `radii[place, lane]`, the sum of `digamma(rows within the radius)`."""
    n, lanes = radii.shape

    def work(first: int, last: int) -> np.ndarray:
        sums = np.zeros(lanes, np.int64)
        _sum_digammas(space, make_ball(space), radii, digammas(n), sums, first, last)
        return sums

    seconds = search_time(space, math.isqrt(k * n)) + 5e-9 * n * lanes
    return reduce(np.add, parallel_for(work, n, seconds, threads, report))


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
        if len(sums) == 1:  # vectorised loops over one lane would take longer than the count
            reach = signed(radii[place, 0])
            sums[0] += psi[count_below(ball, ball.full, measure(space, ball, place, reach), reach)]
            continue
        reach = signed(0)
        for radius in radii[place]:
            reach = max(reach, radius)
        add_digammas(space, ball, measure(space, ball, place, reach), radii[place], psi, sums)
