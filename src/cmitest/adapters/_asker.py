"""What all adapters share."""

import inspect
from dataclasses import replace
from typing import Any

from cmitest._api import Field, Question
from cmitest._api.tester import CMITest, options_of
from cmitest._core import Cache, InputError, find_workers
from cmitest._core.context import Context
from cmitest._core.options import STOP_AFTER, Options, shuffles_for
from cmitest._core.procedure import answer
from cmitest._core.result import CMIResult

SHUFFLES = 1000
# Graph searches ask given strong causes, where a large k can miss an edge. Adapters whose host
# reports the statistic keep CMITest's k, so that the values compare.
SEARCH_K = 0.05


class Asker:
    """Asks a host's questions with one seed and one cache, and with shuffles enough for its level."""

    def __init__(self, options: dict[str, Any], shuffles: int = SHUFFLES) -> None:
        known = inspect.signature(CMITest).parameters
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"The argument {unknown[0]!r} is not supported. The options are {', '.join(known)}.")
        self.tester = CMITest(**{"n_shuffle": shuffles, "stop_after": STOP_AFTER, **options})
        self.options = options_of(self.tester)
        self.cache = Cache()
        self.shuffles_chosen = "n_shuffle" in options

    def ask(self, question: Question[Field], level: float | None = None, either_way: bool = True) -> CMIResult:
        """With `either_way`, a question and its mirror image get one answer."""
        return answer(question, self.context(self.options_for(level)), either_way)

    def context(self, options: Options) -> Context:
        """Workers are found for each call, since the host may make it from inside a pool."""
        return Context(options, self.cache, find_workers(self.tester.n_jobs), self.tester.progress)

    def options_for(self, level: float | None) -> Options:
        """Raise the number of shuffles to suit a level, unless the user has chosen it."""
        options = self.options
        if level is None:
            return options
        enough = shuffles_for(level)
        if not self.shuffles_chosen and options.n_shuffle < enough:
            return replace(options, n_shuffle=enough)
        if 1 / (options.n_shuffle + 1) > level:
            raise InputError(
                f"The level {level:g} cannot be reached with {options.n_shuffle} shuffles, whose smallest "
                f"p-value is {1 / (options.n_shuffle + 1):.3g}. Use {enough} or more, or leave it unset."
            )
        return options
