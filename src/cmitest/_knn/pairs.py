"""One estimate on few rows of 16-bit whole numbers, by measuring every pair. Each lane is the centre of a ball."""

import numpy as np

from cmitest._knn.digamma import digammas
from cmitest._runtime.arrays import aligned
from cmitest._runtime.bitwise import bit_length, lowest_bit
from cmitest._runtime.jit import inline, kernel, unsigned
from cmitest._runtime.threads import Report, parallel_for
from cmitest._runtime.vector import LANES, Vector, gap, load, maximum, splat, store, tally, where

MAX_COLUMNS = 63  # each is a bit in a signed word, as LLVM unrolls a loop over a range, which is slow for so few turns

# Speed only. Timed on 3 to 10 columns, boxes overtake pairs at about this many rows, and so many more for each column.
ROWS, ROWS_PER_COLUMN = 1100, 250


def pairs_pay(width: int, n: int, dtype: np.dtype) -> bool:
    return dtype == np.int16 and width <= MAX_COLUMNS and n <= ROWS + ROWS_PER_COLUMN * width


def sum_over_pairs(columns: np.ndarray, dz: int, dx: int, k: int, threads: int, report: Report) -> int:
    """The sum over rows of the digammas of the counts in Z, less those in (X, Z) and (Y, Z).

    `columns` holds `dz` of Z, then `dx` of X, then Y.
    """
    width, n = columns.shape

    def work(first: int, last: int) -> int:
        scratch = aligned((2 * n + width + 3, LANES), np.int16)
        return int(_sum_rows(columns, dz, dx, k, digammas(n), scratch, first * LANES, min(last * LANES, n)))

    return sum(parallel_for(work, -(-n // LANES), 2e-11 * (width + 15) * n * n, threads, report))


@kernel
def _sum_rows(
    columns: np.ndarray, dz: int, dx: int, k: int, psi: np.ndarray, scratch: np.ndarray, first: int, last: int
) -> int:
    width, n = columns.shape
    in_z, joint, counts, centres = scratch[:n], scratch[n : 2 * n], scratch[2 * n : 2 * n + 3], scratch[2 * n + 3 :]
    z, xz, xzy = (1 << dz) - 1, (1 << (dz + dx)) - 1, (1 << width) - 1
    zeros, total, span = splat(0, scratch), 0, 0
    for value in columns.flat:
        span |= value
    for start in range(first, last, LANES):
        lanes = min(last - start, LANES)  # the others hold any numbers, and are not summed
        for column in range(width):
            for lane in range(lanes):
                centres[column, lane] = columns[column, unsigned(start + lane)]
        for row in range(n):
            distance = _farthest(zeros, columns, centres, row, z)
            store(in_z, (row, 0), distance)
            store(joint, (row, 0), _farthest(distance, columns, centres, row, xzy - z))
        radii, bit = zeros, 1 << bit_length(span) >> 1
        while bit:  # the k-th neighbour's distance is the largest that has at most k rows below it
            trial, held = radii + bit, zeros
            for row in range(n):
                held = tally(held, load(joint, (row, 0)) < trial)
            radii, bit = where(held <= k, trial, radii), bit >> 1
        for space, role in enumerate((0, xz - z, xzy - xz)):
            held = zeros
            for row in range(n):
                held = tally(held, _farthest(load(in_z, (row, 0)), columns, centres, row, role) < radii)
            store(counts, (space, 0), held)
        for lane in range(lanes):
            total += psi[unsigned(counts[0, lane])] - psi[unsigned(counts[1, lane])] - psi[unsigned(counts[2, lane])]
    return total


@inline
def _farthest(distance: Vector, columns: np.ndarray, centres: np.ndarray, row: int, role: int) -> Vector:
    """A row's distance from each centre, with the columns whose bits are set in `role` added."""
    while role:
        column, role = unsigned(lowest_bit(role)), role & (role - 1)
        distance = maximum(distance, gap(load(centres, (column, 0)), columns[column, row]))
    return distance
