"""The rows that a result keeps for its plot, and what Z leaves of them. They are fitted only when one is drawn."""

from typing import NamedTuple

import numpy as np

from cmitest._data.design import Design
from cmitest._data.fields import Field
from cmitest._data.sample import Sample, make_sample
from cmitest._data.table import Question
from cmitest._regression.fit import fit_on_z
from cmitest._rows.independent import Independent
from cmitest._runtime.algebra import block_of
from cmitest._runtime.cache import Cache

KEPT = 5000  # rows; it bounds the memory of a result
MOST_LEVELS = 12  # of a category, or ranges of a number, that can be told apart along an axis
LIGHT_TAILED = 0.85  # the correlation with its normal scores under which a few values would fill a column's axis
GOLDEN = (5**0.5 - 1) / 2


class Picture(NamedTuple):
    """Of the first column of X, and that of Y."""

    fields: Question[Field]
    modifier: int | None  # a place in Z


class Shown(NamedTuple):
    """One side of a picture."""

    field: Field
    residuals: dict[str, np.ndarray]  # by label: of a number, of the higher of two levels, or of each of more levels


def picture_of(sample: Sample, modifier: int | None) -> Picture:
    (x, y, z), rows = sample.fields, sample.rows[spread_out(sample.n, KEPT)]
    return Picture(Question(*(tuple(field.rows(rows) for field in role) for role in (x[:1], y[:1], z))), modifier)


def spread_out(n: int, most: int) -> np.ndarray:
    """One row of each stretch, at a place that no cycle in the rows keeps step with."""
    if n <= most:
        return np.arange(n)
    bounds = np.arange(most + 1) * n // most
    found: np.ndarray = bounds[:-1] + (np.arange(most) ** 2 * GOLDEN % 1 * np.diff(bounds)).astype(int)
    return found


def sides_of(picture: Picture) -> list[Shown]:
    """X and Y, or nothing if either is constant in these rows."""
    sample = make_sample(
        picture.fields, Design(), Cache(), standardize=False, seed=0, nan_policy="omit", keep_copies=True
    )
    if not sample.x or not sample.y:
        return []
    basis, sides = fit_on_z(sample, Independent()).basis, []
    for side, (field,) in enumerate(sample.fields[:2]):
        series, scales = {}, sample.roles[side][0].scales
        if field.nominal or "xy"[side] in sample.two_levels():
            names, parts = parts_of(field, MOST_LEVELS)
            for name, rows in list(zip(names, parts, strict=True))[len(parts) == 2 :]:
                series[f"{field.label} = {name}"] = np.bincount(rows, minlength=sample.n)
        elif scales.normality < LIGHT_TAILED and len(sample.roles[side][0].counts) > 2:
            series[f"normal score of {field.label}"] = scales.normal_scores
        else:
            series[str(field.label)] = field.values
        basis.residualize(block := block_of(list(series.values()), sample.n))
        # With no Z there is nothing to take out, and the mean is worth seeing.
        sides.append(Shown(field, dict(zip(series, block[:, : sample.n], strict=True)) if sample.z else series))
    return sides


def parts_of(field: Field, most: int) -> tuple[list[str], list[np.ndarray]]:
    """The names and rows of the commonest levels, or else of at most so many ranges of about equal size."""
    values, counts = np.unique(field.values, return_counts=True)
    if field.nominal or field.names is not None or len(values) <= most:
        values = field.in_order(values[counts.argsort(kind="stable")[-MOST_LEVELS:]])
        parts = [np.flatnonzero(field.values == value) for value in values]
        return [f"{field.name_of(value)!s:.20}" for value in values], parts
    ranges = np.searchsorted(np.quantile(field.values, np.arange(1, most) / most), field.values)
    parts = [np.flatnonzero(ranges == each) for each in np.unique(ranges)]
    return [f"{field.values[rows].min():.4g}\nto {field.values[rows].max():.4g}" for rows in parts], parts
