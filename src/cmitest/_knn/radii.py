"""Finding each box's radius as nearly as the grid allows: the largest at which it holds at most k rows."""

from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import HIGH, LOW, TINY, Boxes, Ruler, stretch
from cmitest._knn.prefixes import JOINT, Prefixes, Roles, Tally, count_boxes, rounded_faces
from cmitest._runtime.jit import kernel

# Speed only. Each was set by timing 2500 to 200,000 rows, where half or twice as much costs under a tenth more.
COARSEST_STEP = 3  # bisection on a sample ends at steps of 2 to this power, in levels, as the sample tells no more
SPANS = 16  # the slope of the count is taken over this fraction of a box's width, each way
LONGEST_STEP = 4  # in levels for all rows, and more for a sample; a longer one is seldom right


class Goal(NamedTuple):
    """What all the boxes of an estimate share."""

    ruler: Ruler
    roles: Roles
    k: int


def bisect(goal: Goal, sample: Prefixes, boxes: Boxes, tally: Tally, finest: int = 0) -> None:
    """Settle the bits of all radii together, down to bit `finest`, and count the boxes."""
    bits = sample.n.bit_length()
    boxes.steps.fill(1 << bits - 1)
    _search(goal, sample, boxes, tally, 1 << bits - 1, max(bits - finest, 0))


def guess(goal: Goal, samples: list[Prefixes], boxes: Boxes, tally: Tally) -> np.ndarray:
    """Bisect on the first sample, and take a Newton step on each of the others. The last holds all rows.

    This leaves the counts of the last sample, and its step yet to be taken. Returns the ranks to step for each row.
    """
    first, joint = samples[0], goal._replace(roles=Roles(sum(goal.roles), 0, 0))

    def count(sample: Prefixes, boxes: Boxes) -> np.ndarray:
        _search(goal if sample is samples[-1] else joint, sample, boxes, tally, 0, 0)
        held: np.ndarray = tally.counts[JOINT] * sample.stride
        return held

    if goal.ruler.values is not None:  # a step in floats starts from the faces
        boxes.radii.fill(TINY)
        stretch(*goal.ruler, boxes)
    bisect(joint, first, boxes, tally, first.shift + COARSEST_STEP)
    widths = (boxes.faces[HIGH] - boxes.faces[LOW]).sum(axis=0)
    span = np.maximum(widths // (SPANS * len(boxes.centres)), 1 << first.shift).astype(np.int32)
    middle = tally.counts[JOINT] * first.stride
    outer, inner = (
        count(first, Boxes(boxes.centres, boxes.radii.copy(), way * span, boxes.faces.copy())) for way in (1, -1)
    )
    pace: np.ndarray = 2 * span / np.maximum(outer - inner, first.stride)
    boxes.steps[:] = (pace * (goal.k - (inner + middle + outer) / 3)).clip(-span, span)
    for sample in samples[1:]:
        longest = LONGEST_STEP * sample.stride << sample.shift
        step = (pace * (goal.k - count(sample, boxes))).clip(-longest, longest)
        boxes.steps[:] = _rounding(sample, boxes, tally) + step
    return pace


def _rounding(sample: Prefixes, boxes: Boxes, tally: Tally) -> np.ndarray:
    """How far the grid moved the faces outward, on average over those that have rows beyond."""
    moved = (rounded_faces(sample, tally) - boxes.faces).sum(axis=1, dtype=np.int32)
    faces = ((boxes.faces > 0) & (boxes.faces < sample.n)).sum(axis=(0, 1), dtype=np.int8)
    mean: np.ndarray = (moved[HIGH] - moved[LOW]) / np.maximum(faces, 1)
    return mean


@kernel
def _search(goal: Goal, sample: Prefixes, boxes: Boxes, tally: Tally, bit: int, rounds: int) -> None:
    """Stretch the boxes and count them. Before that, for some rounds, keep or drop a bit and try the next."""
    ruler, roles, k = goal
    joint = Roles(roles.z | roles.x | roles.y, 0, 0)
    for left in range(rounds, -1, -1):
        stretch(ruler.below, ruler.tied, ruler.values, boxes)
        count_boxes(sample, joint if left else roles, boxes.faces, tally)
        for box in range(len(boxes.steps)):
            boxes.steps[box] = (bit >> 1) - (bit if tally.counts[JOINT, box] > k // sample.stride else 0)
        bit >>= 1
