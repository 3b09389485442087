"""From guessed radii, and counts on the grid, to the exact ones."""

from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import Axes, Boxes, order_by_each, stretch
from cmitest._knn.faces import Frames, move_faces, sort_by_each
from cmitest._knn.prefixes import JOINT, Prefixes, Tally, rounded_faces
from cmitest._knn.radii import Goal
from cmitest._knn.walk import walk
from cmitest._runtime.arrays import whole_numbers

# Speed only. They matter for tied floats, where the count rises in jumps, and were set by timing those.
FAR = 30  # rows short or over at which a Newton step is quicker than walking...
WORTH_A_ROUND = 4  # ...if there are this many for each box, far or not
ROUNDS = 10
LONGEST_STEP = 1 / 16  # of the ranks
TRUST = 4  # the factor by which one round may correct the pace


class Tables(NamedTuple):
    """The rows in the order of each column: see `sort_by_each`."""

    ranks: np.ndarray
    values: np.ndarray


def make_tables(axes: Axes, threads: int) -> Tables:
    ranks = sort_by_each(axes.ranks.astype(whole_numbers(axes.ranks.shape[1]), copy=False), axes.orders, threads)
    same = axes.ruler.values is None and not axes.ruler.tied
    return Tables(ranks, ranks if same else sort_by_each(axes.columns, axes.orders, threads))


def settle(goal: Goal, tables: Tables, grid: Prefixes, boxes: Boxes, tally: Tally, pace: np.ndarray) -> np.ndarray:
    """Take the boxes' steps, walk on to the k-th neighbours, and return the counts by `[space, box]`."""
    orders = order_by_each(tally.levels.reshape(-1, len(pace))).reshape(tally.levels.shape)
    frames = Frames(rounded_faces(grid, tally).transpose(2, 0, 1).copy(), tally.counts.T.copy(), orders)

    def move() -> np.ndarray:
        """Returns the rows that each box lacks."""
        stretch(*goal.ruler, boxes)
        move_faces(tables.ranks, goal.roles, frames, boxes.faces)
        return goal.k - frames.counts[:, JOINT]

    lacking = move()
    for _ in range(ROUNDS):
        far = abs(lacking) > FAR
        if abs(lacking[far]).sum() < WORTH_A_ROUND * len(far):
            break
        boxes.steps[:] = (pace * lacking * far).clip(-LONGEST_STEP * grid.n, LONGEST_STEP * grid.n)
        before, lacking = lacking[far], move()
        pace[far] /= (1 - lacking[far] / before).clip(1 / TRUST, TRUST)
    walk(tables.values, frames, boxes, goal.k)
    move()
    return frames.counts.T
