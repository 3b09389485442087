"""A few features of each column, which are all that the score and the screen see of the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cmitest._data.design import Design
from cmitest._data.fields import Field

# These change answers.
DEGREE = 3  # features of a number. On the benchmark's graphs 2 missed waves, and 4 did worse on few rows.
MAX_INDICATORS = 16  # features of a category: its commonest levels. The test sees them all.
MAX_VALUES = 10_000_000  # rows times columns, past which a sample of the rows is used: about 240 MB of features


class Features(NamedTuple):
    """Those of one column have mean 0 and variance 1, and are uncorrelated. A constant has none."""

    values: np.ndarray  # [feature, row]
    starts: np.ndarray  # where each column's begin, and lastly their count
    nominal: np.ndarray  # for each column

    def of(self, node: int) -> np.ndarray:
        return self.values[self.starts[node] : self.starts[node + 1]]


def make_features(fields: Sequence[Field], design: Design) -> Features:
    rows = design.arrange(np.arange(len(fields[0].values)))
    if len(rows) > (most := MAX_VALUES // len(fields)):
        rows = np.sort(np.random.default_rng(len(rows)).choice(rows, most, replace=False))
    blocks = [_block(field.rows(rows)) for field in fields]
    starts = np.cumsum([0, *map(len, blocks)])
    return Features(np.concatenate(blocks), starts, np.array([field.nominal for field in fields]))


def _block(field: Field) -> np.ndarray:
    """A missing value is given the mean of each feature."""
    present = np.ones(len(field.values), bool) if field.missing is None else ~field.missing
    _, levels, counts = np.unique(field.values[present], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return np.empty((0, len(present)))
    by_level = (_indicators(counts) if field.nominal else _curves(counts))[: len(counts) - 1]
    by_level -= (by_level @ counts / len(levels))[:, None]
    weights = np.sqrt(counts / len(present))
    block = np.zeros((len(by_level), len(present)))
    block[:, present] = (np.linalg.qr((by_level * weights).T)[0].T / weights)[:, levels]
    return block


def _indicators(counts: np.ndarray) -> np.ndarray:
    commonest = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
    return (commonest[:, None] == np.arange(len(counts))).astype(float)


def _curves(counts: np.ndarray) -> np.ndarray:
    """The normal score of each level's midrank, and powers of its quantile."""
    quantiles = (counts.cumsum() - counts / 2) / counts.sum()
    return np.array([ndtri(quantiles), *((2 * quantiles - 1) ** power for power in range(2, DEGREE + 1))])
