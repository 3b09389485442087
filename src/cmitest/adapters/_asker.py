"""What all adapters share."""

import inspect
from dataclasses import replace
from typing import Any

from cmitest._api import Field, Question, Table
from cmitest._api.tester import CMITest, design_of, options_of
from cmitest._core import Cache, InputError, find_workers
from cmitest._core.context import Context
from cmitest._core.finding import Finding
from cmitest._core.options import STOP_AFTER, shuffles_for
from cmitest._core.procedure import decide
from cmitest._core.row_order import one_warning, warn_of


class Asker:
    """Asks a host's questions with one seed and one cache. With a table, `groups` and its like may be labels.

    A level bears only on the paper's test, whose p-values have a floor.
    """

    def __init__(self, options: dict[str, Any], table: Table | None = None) -> None:
        known = inspect.signature(CMITest).parameters
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"The argument {unknown[0]!r} is not supported. The options are {', '.join(known)}.")
        self.tester = CMITest(**{"stop_after": STOP_AFTER, **options})
        self.options = options_of(self.tester)
        self.design = design_of(self.tester, table)
        self._cache = Cache()
        self._warned: list[bool] = []
        self._shuffles_chosen = "n_shuffle" in options

    def pvalue(self, question: Question[Field], level: float | None = None) -> float:
        """The test without the estimate. A question and its mirror image get one answer."""
        return self.heed(decide(question, self.context(level)))

    def heed(self, finding: Finding) -> float:
        """Its p-value, with a warning about the order of the rows if this search has had none."""
        if finding.doubt:
            with one_warning(self._warned):
                warn_of(finding.doubt)
        return finding.pvalue

    def context(self, level: float | None = None) -> Context:
        """Workers are found for each call, since the host may make it from inside a pool."""
        options = self.options
        if level is not None and options.shuffle == "local" and not self._shuffles_chosen:
            options = replace(options, n_shuffle=max(options.n_shuffle, shuffles_for(level)))
        return Context(options, self._cache, find_workers(self.tester.n_jobs), self.tester.progress, self.design)

    def check_level(self, level: float | None) -> None:
        """Refuse a level at which nothing could be rejected."""
        if level is None or self.options.shuffle != "local":
            return
        enough, count = shuffles_for(level), self.options.n_shuffle
        if self._shuffles_chosen and 1 / (count + 1) > level:
            raise InputError(
                f"The level {level:g} cannot be reached with {count} shuffles, whose smallest "
                f"p-value is {1 / (count + 1):.3g}. Use {enough} or more, or leave it unset."
            )
