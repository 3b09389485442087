"""The data sets of a tigramite frame, as the groups of a panel."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cmitest._api import Field, Question
from cmitest._core.context import Context


def as_panel(
    question: Question[Field], context: Context, frame: Any, construct: Callable[[Any], Any]
) -> tuple[Question[Field], Context]:
    """`construct` is what made the question's array from the frame. What the user declares of the rows wins."""
    if len(frame.values) < 2 or context.options.shuffle not in ("auto", "blocks") or context.options.block_length:
        return question, context
    steps, data_sets = _origins(frame, construct)
    _, once = np.unique(steps, return_index=True)  # the bootstrap repeats steps
    if len(once) < len(steps):
        question = Question(*(tuple(field.rows(once) for field in role) for role in question))
        steps, data_sets = steps[once], data_sets[once]
    if any(_labels(role, data_sets) for role in (question.x, question.y)):
        # Groups cannot show that they differ, and to the null for a series a few long steps are no evidence.
        return question, replace(context, options=replace(context.options, shuffle="guided"))
    groups, time = Field("data set", data_sets, None, True), Field("step", steps, None, False)
    return question, replace(context, design=replace(context.design, groups=groups, time=time))


def _origins(frame: Any, construct: Callable[[Any], Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's step, counted through all data sets, and its data set.

    The frame does not tell which rows its lags, masks and gaps leave, so the same array is made of numbered steps.
    """
    ends, numbered = np.cumsum([len(values) for values in frame.values.values()]), copy.copy(frame)
    numbered.values = {
        name: np.where(np.isnan(values), np.nan, np.arange(end - len(values), end)[:, None])
        for (name, values), end in zip(frame.values.items(), ends, strict=True)
    }
    steps = construct(numbered)[0][0]
    return steps, ends.searchsorted(steps, side="right")


def _labels(role: tuple[Field, ...], data_sets: np.ndarray) -> bool:
    """Whether it is one discrete column with a code for each data set, as J-PCMCI+ has."""
    if len(role) > 1 or not role[0].nominal:
        return False
    codes = role[0].values
    pairs = np.unique([codes, data_sets], axis=1).shape[1]
    return bool(pairs == len(np.unique(codes)) == len(np.unique(data_sets)))
