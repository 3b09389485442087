"""Running tests on many data sets of a model, and printing how often they reject."""

import warnings
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.timing import show

LEVEL = 0.05
PIECE = 100  # data sets in one task


class Column(NamedTuple):
    test: Callable
    n: int
    repeats: int
    coupling: float = 0
    slow: bool = False  # a peer that --no-peers leaves out


def _run(column, name, model, numbers, seed):
    """Data set i is the same for every test."""
    generators = (np.random.default_rng([seed, zlib.crc32(str(name).encode()), column.n, i]) for i in numbers)
    with warnings.catch_warnings(action="ignore" if column.slow else "default"):
        return [column.test(*model(column.n, column.coupling, rng), rng) for rng in generators]


def pvalues(family, columns, args):
    """`found[column][model]` is an array with a p-value for each data set."""
    kept = {
        title: column for title, column in columns.items() if column.n <= args.rows and (args.peers or not column.slow)
    }
    tasks = []
    for title, column in kept.items():
        numbers = range(scaled(column.repeats, args))
        tasks += [(title, name, numbers[first : first + PIECE]) for name in family for first in numbers[::PIECE]]
    parts = Parallel(args.jobs)(
        delayed(_run)(kept[title], name, family[name], numbers, args.seed) for title, name, numbers in tasks
    )
    found = {title: dict.fromkeys(family, ()) for title in kept}
    for (title, name, _), part in zip(tasks, parts, strict=True):
        found[title][name] = np.r_[found[title][name], part]
    return found


def scaled(count, args):
    return max(1, round(count * args.scale))


def show_rates(found, heading="model", label=str, mean=True):
    """A row for each model, or for each set of models with the same label."""
    names = list(next(iter(found.values()), ()))
    rows = {row: [name for name in names if label(name) == row] for row in map(label, names)}
    rows |= {"**mean**": names} if mean else {}

    def rate(column, chosen):
        return f"{np.mean([column[name] <= LEVEL for name in chosen]):.3f}"

    lines = [[row, *(rate(column, chosen) for column in found.values())] for row, chosen in rows.items()]
    show([heading, *found], [*lines, ["data sets a model", *(len(column[names[0]]) for column in found.values())]])


def rates(family, columns, args):
    show_rates(found := pvalues(family, columns, args))
    return found
