"""Each row's nearest rows, among which it may take an X."""

import math
from typing import NamedTuple

import numpy as np

from cmitest._knn.ball import Ball, collect, kth_distance, make_ball, stride
from cmitest._knn.space import Space, make_space, search_time
from cmitest._runtime.errors import InputError
from cmitest._runtime.jit import kernel, signed
from cmitest._runtime.random import below, word_at
from cmitest._runtime.threads import parallel_for

MAX_ENTRIES = 500_000_000

# These change answers. They are as fine as the ceiling on 32-bit distances allows.
GRID = 1 << 28  # the most steps across a coordinate, where they are rounded
FAR = GRID + 1  # the distance between two strata


class Neighbours(NamedTuple):
    rows: np.ndarray  # [row, slot]; spare slots hold the row itself
    sizes: np.ndarray  # the slots in use: fewer only in a stratum with few rows


def binary_digits(numbers: np.ndarray) -> np.ndarray:
    """`[digit, row]`. In the maximum norm, any two different numbers are then 1 apart."""
    return numbers >> np.arange(int(numbers.max()).bit_length())[:, None] & 1


def on_grid(coordinates: np.ndarray, strata: np.ndarray | None, ties: np.ndarray | None = None) -> np.ndarray:
    """Round `[coordinate, row]` to whole numbers, and add coordinates that keep strata `FAR` apart.

    `ties` gives each row a rank that is too fine to matter, except among rows that coincide.
    """
    shifted = coordinates - coordinates.min(axis=1, keepdims=True)
    parts = [(shifted * (GRID / 2.0 ** math.frexp(shifted.max())[1])).astype(np.int32)]
    if ties is not None:
        parts.append(ties[None].astype(np.int32))
    if strata is not None:
        parts.append(binary_digits(strata).astype(np.int32) * FAR)
    return np.concatenate(parts)


def find_neighbours(points: np.ndarray, sizes: np.ndarray, seed: int, threads: int) -> Neighbours:
    """The `sizes[row]` nearest rows of each row in the maximum norm, itself included. Ties are broken at random."""
    n, count = len(sizes), int(sizes.max())
    if n * count > MAX_ENTRIES:
        raise InputError(
            f"n_shuffle_nbrs times the rows is limited to {MAX_ENTRIES:,}. Lower it; 5 is usual.", "n_shuffle_nbrs"
        )
    space = make_space(points, len(points), salt=0)  # seeded answers follow from the order of this tree
    found = Neighbours(np.empty((n, count), np.int32), sizes)
    parallel_for(
        lambda first, last: _list_nearest(space, make_ball(space), seed, found, first, last),
        n,
        search_time(space, count),
        threads,
    )
    return found


@kernel
def _list_nearest(space: Space, ball: Ball, seed: int, found: Neighbours, first: int, last: int) -> None:
    reach = space.ceiling
    for place in range(first, last):
        row = space.order[place]
        wanted = signed(found.sizes[row])
        size, radius = kth_distance(space, ball, place, wanted - 1, reach)
        count = collect(ball, ball.full, size, signed(0), radius + 1)
        tied = 0
        for i in range(count):
            tied += ball.full[ball.places[i]] == radius
        spare, filled = wanted - (count - tied), 0
        for i in range(count):
            chosen = ball.full[ball.places[i]] < radius
            if not chosen:
                chosen = signed(below(word_at(word_at(~seed, row), i), tied)) < spare
                tied, spare = tied - 1, spare - chosen
            if chosen:
                found.rows[row, filled] = space.order[ball.places[i]]
                filled += 1
        for slot in range(filled, found.rows.shape[1]):
            found.rows[row, slot] = row
        reach = radius + 3 * stride(radius) if radius else reach
