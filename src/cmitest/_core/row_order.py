"""Telling the user when a verdict turns on whether the rows are a series."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_warned: ContextVar[list[bool] | None] = ContextVar("warned", default=None)


class RowOrderWarning(UserWarning):
    """The verdict at level 0.05 turns on whether the rows are a series, and the data cannot say.

    Settle it with `time=` or `shuffle="blocks"` if they are, and with `shuffle="guided"` if they are not.
    """


class Doubt(NamedTuple):
    """The two p-values."""

    independent: float
    series: float

    def __str__(self) -> str:
        return (
            f"Rows near each other are alike, and the verdict turns on why: p = {self.independent:.2g} if the table is "
            f"only sorted, and p = {self.series:.2g} if the rows are a series. Set shuffle='guided' for the first, "
            "or time or shuffle='blocks' for the second."
        )


@contextmanager
def one_warning(warned: list[bool] | None = None) -> Iterator[None]:
    """Warn at most once in this block, or in all blocks that are given the same list."""
    outer = _warned.get()
    token = _warned.set(warned if warned is not None else outer if outer is not None else [])
    try:
        yield
    finally:
        _warned.reset(token)


def warn_of(doubt: Doubt | None, where: str = "") -> None:
    """`where` says which question it is about."""
    if doubt is None or (warned := _warned.get()):
        return
    if warned is not None:
        warned.append(True)
    package, level = os.path.dirname(os.path.dirname(__file__)), 1
    while sys._getframe(level).f_code.co_filename.startswith(package):  # point at the caller's own line
        level += 1
    warnings.warn(RowOrderWarning(f"{where}{doubt}"), stacklevel=level + 1)
