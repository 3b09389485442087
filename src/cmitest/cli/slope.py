"""The slope as a sentence, in the data's own units."""

import math
from argparse import Namespace
from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd

from cmitest._core.size import EffectSize


class Scale(NamedTuple):
    """How to speak of a column."""

    unit: str = ""
    size: float = 1.0  # of that unit, or of the step between two levels, in the numbers that the slope is in
    levels: tuple[Hashable, ...] = ()  # the lower and the higher, if there are two


def slope_sentence(size: EffectSize, frame: pd.DataFrame, args: Namespace) -> str | None:
    """None where there is no slope, or no unit to state it in."""
    if math.isnan(size.slope) or len(args.x + args.y) > 2:
        return None
    x, y = args.x[0], args.y[0]
    of_x, of_y = _scale(frame[x], size.levels.get("x")), _scale(frame[y], size.levels.get("y"))
    if of_x is None or of_y is None:
        return None
    unit, factor = ("percentage point", 100) if of_y.levels else (of_y.unit, 1)
    slope, low, high = (end * factor * of_x.size / of_y.size for end in (size.slope, size.slope_low, size.slope_high))
    precision = (high - low) / 2 or abs(slope)

    def amount(value: float, unit: str = "") -> str:
        return f"{_rounded(abs(value), precision)}{unit and f' {unit}s'} {'lower' if value < 0 else 'higher'}"

    if low < 0 <= high:
        ends = f"{amount(low)} to {amount(high)}"
    else:
        ends = " to ".join(_rounded(end, precision) for end in sorted(map(abs, (low, high))))
    outcome = f"share with {y} = {of_y.levels[1]}" if of_y.levels else f"mean of {y}"
    contrast = f"for each further {of_x.unit or 'unit'} of {x}"
    if of_x.levels:
        contrast = f"for {x} = {of_x.levels[1]} than for {x} = {of_x.levels[0]}"
    opening = f"Adjusted for {', '.join(args.z)}, the" if args.z else "The"
    interval = f"{size.confidence_level:.0%} interval {ends}"
    return f"{opening} {outcome} is {amount(slope, unit)} {contrast} ({interval})."


def _scale(column: pd.Series, levels: tuple[Hashable, Hashable] | None) -> Scale | None:
    if levels:
        return Scale(levels=levels)
    if column.dtype.kind in "Mm":
        return Scale("day", pd.Timedelta(days=1) / pd.Timedelta(1, column.dt.unit))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Scale("level")
    if column.dtype.kind not in "iuf":
        return None
    if column.nunique() > 2:
        return Scale()
    low, high = float(column.min()), float(column.max())
    return Scale(size=high - low, levels=(f"{low:.15g}", f"{high:.15g}"))


def _rounded(value: float, precision: float) -> str:
    """To the second digit of `precision`, and at most six digits."""
    scale = max(precision, value * 1e-4)
    if not 1e-5 <= scale < 1e12:
        return f"{value:.3g}"
    places = 1 - math.floor(math.log10(scale))
    return f"{round(value, places):,.{max(places, 0)}f}"
