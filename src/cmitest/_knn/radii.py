"""Guessing each box's radius from counts on the grid: the largest at which it holds at most k rows."""

from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import HIGH, LOW, TINY, Boxes, Ruler, stretch
from cmitest._knn.prefixes import JOINT, Prefixes, Roles, Tally, count_boxes, rounded_faces

# Speed only. Each was set by timing 2500 to 200,000 rows; they change only how good the guesses are.
SHORTEST_STEP = 4  # in levels: bisection ends here, as a sample tells no more
UNSETTLED = 0.1  # the share of boxes that may still be taking longer steps
MOST_ROUNDS = 40  # among equal floats, a box may never turn back
SPANS = 12  # the slope of the count is taken over this fraction of a box's width, each way
LONGEST_STEP = 4  # in levels for all rows, and more for a sample; a longer one is seldom right


class Goal(NamedTuple):
    """What all the boxes of an estimate share."""

    ruler: Ruler
    roles: Roles
    k: int


def guess(goal: Goal, samples: list[Prefixes], boxes: Boxes, tally: Tally) -> np.ndarray:
    """Bisect on the first sample, and take a Newton step on each of the others. The last holds all rows.

    This leaves the counts of the last sample, and its step yet to be taken. Returns the ranks to step for each row.
    """
    first, joint = samples[0], goal._replace(roles=Roles(sum(goal.roles), 0, 0))
    middle = bisect(joint, first, boxes, tally, SHORTEST_STEP << first.shift)
    widths = (boxes.faces[HIGH] - boxes.faces[LOW]).sum(axis=0)
    span = np.maximum(widths // (SPANS * len(boxes.centres)), 1 << first.shift).astype(np.int32)
    outer, inner = (
        _count(joint, first, Boxes(boxes.centres, boxes.radii.copy(), steps, boxes.faces.copy()), tally)
        for steps in (span, -span)
    )
    pace: np.ndarray = 2 * span / np.maximum(outer - inner, first.stride)
    boxes.steps[:] = (pace * (goal.k - (inner + middle + outer) / 3)).clip(-span, span)
    for sample in samples[1:]:
        lacking = goal.k - _count(goal if sample is samples[-1] else joint, sample, boxes, tally)
        longest = LONGEST_STEP * sample.stride << sample.shift
        boxes.steps[:] = _rounding(sample, boxes, tally) + (pace * lacking).clip(-longest, longest)
    return pace


def bisect(goal: Goal, sample: Prefixes, boxes: Boxes, tally: Tally, shortest: int) -> np.ndarray:
    """From no radius, step toward k rows by ever fewer ranks, down to about `shortest`. Returns the rows held."""
    floats = goal.ruler.values is not None
    if floats:  # a step among floats starts from the faces
        boxes.radii.fill(TINY)
        stretch(*goal.ruler, boxes)
    boxes.steps.fill(sample.n // 2)
    held = _count(goal, sample, boxes, tally)
    for _ in range(MOST_ROUNDS):
        if np.count_nonzero(abs(boxes.steps) > 2 * shortest) < UNSETTLED * len(held):
            break
        # Among floats the quickest face changes, so steps do not add up, and are halved only when they turn back.
        turning = (held > goal.k) == (boxes.steps > 0)
        boxes.steps[:] = (boxes.steps >> (turning if floats else 1)) * (1 - 2 * turning.view(np.int8))
        held = _count(goal, sample, boxes, tally)
    boxes.steps.fill(0)
    return held


def _count(goal: Goal, sample: Prefixes, boxes: Boxes, tally: Tally) -> np.ndarray:
    """Take the steps, and estimate the rows in each box."""
    stretch(*goal.ruler, boxes)
    count_boxes(sample, goal.roles, boxes.faces, tally)
    held: np.ndarray = tally.counts[JOINT] * sample.stride
    return held


def _rounding(sample: Prefixes, boxes: Boxes, tally: Tally) -> np.ndarray:
    """How far the grid moved the faces outward, on average over those that have rows beyond."""
    moved = (rounded_faces(sample, tally) - boxes.faces).sum(axis=1, dtype=np.int32)
    faces = ((boxes.faces > 0) & (boxes.faces < sample.n)).sum(axis=(0, 1), dtype=np.int8)
    mean: np.ndarray = (moved[HIGH] - moved[LOW]) / np.maximum(faces, 1)
    return mean
