"""Finding each row's radius as nearly as the grid allows: the largest whose box holds at most k rows."""

import numpy as np

from cmitest._knn.prefixes import JOINT, Boxes, Grid, Prefixes, count_boxes
from cmitest._runtime.jit import kernel, signed

LONGEST_STEP = 4  # speed only: in levels for all rows, and more for a sample; a longer one is seldom right


def locate(samples: list[Prefixes], grid: Grid, boxes: Boxes, k: int) -> None:
    """Bisect on the first sample, and take a Newton step on each of the others. The last holds all rows.

    This leaves the counts of the rounded boxes. With all rows as the only sample, each radius is right to
    within the grid's spacing. Otherwise it is a guess, which affects only the time that remains.
    """
    _bisect(samples[0], grid, boxes, k)
    if len(samples) == 1:
        count_boxes(samples[0], grid, boxes)
        return
    pace = _ranks_per_neighbour(samples[0], grid, boxes)
    for sample in samples[1:]:
        count_boxes(sample, grid, boxes)
        _newton_step(grid, boxes, k, sample.stride, pace)


def _ranks_per_neighbour(sample: Prefixes, grid: Grid, boxes: Boxes) -> np.ndarray:
    """The slope of the radius against the count, from an eighth of the radius each way."""
    span = np.maximum(boxes.radii >> 3, 1 << grid.shift)
    count_boxes(sample, grid, boxes._replace(radii=boxes.radii + span))
    outer = boxes.counts[JOINT].copy()
    count_boxes(sample, grid, boxes._replace(radii=boxes.radii - span))
    pace: np.ndarray = span * (2 / sample.stride) / np.maximum(outer - boxes.counts[JOINT], 1)
    return pace


@kernel
def _bisect(sample: Prefixes, grid: Grid, boxes: Boxes, k: int) -> None:
    """Settle the bits of all radii together, from the highest down to the grid's spacing."""
    radii, bit = boxes.radii, 1
    while 2 * bit <= grid.n:
        bit *= 2
    for row in range(len(radii)):
        radii[row] = bit
    while bit >> grid.shift:
        count_boxes(sample, grid, boxes)
        for row in range(len(radii)):
            radii[row] += (bit >> 1) - (bit if boxes.counts[JOINT, row] * sample.stride > k else 0)
        bit >>= 1


@kernel
def _newton_step(grid: Grid, boxes: Boxes, k: int, stride: int, pace: np.ndarray) -> None:
    """The step starts from what was counted: the mean distance to those rounded faces that have rows beyond."""
    longest = LONGEST_STEP * stride << grid.shift
    for row in range(len(pace)):
        distances = faces = 0
        for column in range(len(boxes.centres)):
            centre = boxes.centres[column, row]
            low, high = boxes.levels[0, column, row] << grid.shift, boxes.levels[1, column, row] << grid.shift
            distances += (centre + 1 - low) * (low > 0) + (high - centre) * (high < grid.n)
            faces += (low > 0) + (high < grid.n)
        start = distances / faces if faces else boxes.radii[row]
        step = min(max(pace[row] * (k - boxes.counts[JOINT, row] * stride), -longest), longest)
        boxes.radii[row] = min(max(signed(start + step), 1), grid.n)
