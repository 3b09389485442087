"""From a question to its sample, and to the one decision on what its rows are and the fit that follows from it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cmitest._core.context import Context
from cmitest._data.fields import Field
from cmitest._data.sample import Sample, make_sample
from cmitest._data.table import Question
from cmitest._regression.fit import Fit, fit_on_z
from cmitest._rows.groups import FEWEST_GROUPS, Groups
from cmitest._rows.guess import autocorrelation, guess_rows
from cmitest._rows.independent import Independent, Rows
from cmitest._rows.series import Series
from cmitest._runtime.errors import InputError


class Model(NamedTuple):
    fit: Fit
    shuffle: str  # what the rows were taken for
    rival: Callable[[], Fit] | None = None  # gives the fit for what else they could be, if the data cannot say


class Untestable(NamedTuple):
    cause: str
    shuffle: str


def prepare(question: Question[Field], context: Context) -> Sample:
    """The complete rows of a question, transformed."""
    options = context.options
    return make_sample(
        question,
        context.design,
        context.cache,
        standardize=options.transform == "standardize",
        seed=options.seed,
        nan_policy=options.nan_policy,
        keep_copies=options.shuffle == "local",
    )


def declaration(context: Context) -> tuple[bool, bool, bool]:
    """What the design says of the rows beyond what a sample holds, for the key of a cache."""
    design = context.design
    return design.time is not None, design.counts is not None, design.dated


def model_of(sample: Sample, context: Context) -> Model | Untestable:
    declared = _declared_rows(sample, context)
    name = (declared or Independent).name
    if not sample.x or not sample.y:
        return Untestable(f"{'Y' if sample.x else 'X'} is constant", name)
    model = Model(plain := fit_on_z(sample, declared or Independent()), name)
    if declared is None and not untestable(plain):
        guess = guess_rows(autocorrelation(*plain.values), sample.x + sample.y)
        serial = partial(_as_series, sample, plain)
        if guess.series:
            model = Model(serial(), Series.name, None if guess.clear else lambda: plain)
        elif not guess.clear:
            model = Model(plain, name, serial)
    return Untestable(cause, model.shuffle) if (cause := untestable(model.fit)) else model


def _as_series(sample: Sample, fit: Fit) -> Fit:
    """A fit for independent rows serves, unless they are to be whitened."""
    rows = Series()
    return fit_on_z(sample, rows) if rows.whitening(*fit.values).acts else replace(fit, rows=rows, cells=None)


def untestable(fit: Fit) -> str | None:
    """Why nothing can be tested or estimated, if so."""
    if fit.hat.freedom < 1:
        return "no two rows are alike in Z"
    return None if fit.x and fit.y else f"{'Y' if fit.x else 'X'} is a function of Z"


def _declared_rows(sample: Sample, context: Context) -> Rows | None:
    """What the user or the index says of the rows. A panel of few groups is their series, end to end."""
    options, design, n = context.options, context.design, sample.n
    if sample.groups is not None:
        if (count := sample.groups.max() + 1) >= FEWEST_GROUPS:
            return Groups(sample.groups)
        if design.time is None:
            raise InputError(
                f"There are {count} groups, and a test between groups needs at least {FEWEST_GROUPS}. "
                "To test within them, put their labels in Z as a category instead of in groups.",
                "groups",
            )
    if options.shuffle == "guided" or options.block_length == 1:
        return Independent()
    if options.block_length and (count := n // options.block_length) >= FEWEST_GROUPS:
        return Groups((np.arange(n) * count // n).astype(np.int32), name=Series.name)
    if options.shuffle == "blocks" or options.block_length or design.time is not None:
        return Series()
    return Independent() if design.counts is not None else Series() if design.dated else None
