"""Choosing the columns that bear on a target."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Unpack

import pandas as pd

from cmitest._api.levels import level_among
from cmitest._api.many import Row, answer_all
from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._api.variables import read_variables
from cmitest._core.context import Context
from cmitest._core.row_order import one_warning
from cmitest._data.fields import Field
from cmitest._data.table import Question, Table
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress

MAX_CANDIDATES = 10_000  # each round tests them all, so this many take minutes on 1000 rows
MAX_CHOSEN = 30  # and so the most columns in Z, past which a test is slow and has little power
MAX_ROUNDS = 3  # two suffice if every test is right, and on a real table some never cease to turn
# The ranks within which the two columns of a missed product mostly lay, in benchmarks/graphs.py at seed 1.
LEADS, PARTNERS = 3, 25


def markov_blanket(
    df: pd.DataFrame, target: Hashable, alpha: float = 0.05, **options: Unpack[Keywords]
) -> pd.DataFrame:
    """Find the columns given which the target is independent of all the others.

    In a causal graph they are its parents, its children and their other parents. Columns are added
    strongest first, and dropped again when later ones make them redundant.

    Parameters
    ----------
    df
        A pandas or Polars frame. Every column but the target and `groups` is a candidate, up to 10,000.
    target
        The label of one column.
    alpha
        About the chance of choosing any needless column. Each test's level is `alpha` over the
        number of candidates.
    **options
        `CMITest`'s options. With `nan_policy="omit"`, each test uses the rows that are complete for it.

    Returns
    -------
    pandas.DataFrame
        Indexed by the chosen columns, strongest first. `pvalue`, `score` and `shuffle` are those of each
        column's test against the target given the other chosen ones, and `pvalue_adjusted` is Bonferroni's.
        The search stops at 30 columns, with a warning.

    Examples
    --------
    >>> import numpy as np
    >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)), columns=list("abcdey"))
    >>> df["y"] += df.a**2
    >>> df["b"] += df.y + 2 * df.c  # c tells nothing of y until b is known
    >>> df["d"] += df.a  # d tells nothing that a does not
    >>> sorted(markov_blanket(df, "y", alpha=0.01, random_seed=0).index)
    ['a', 'b', 'c']
    """
    tester = CMITest(**options)
    table = Table(df, tester.categorical)
    context = context_of(tester, table)
    candidates = [label for label in df.columns if label not in context.design.labels]
    found, notes = find_blanket(table, target, candidates, alpha, context)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return found


def find_blanket(
    table: Table,
    target: Hashable,
    columns: Sequence[Hashable],
    alpha: float,
    context: Context,
    describe: Callable[[InputError], str] = str,
) -> tuple[pd.DataFrame, list[str]]:
    """The table of `markov_blanket`, and notes on why it may be incomplete. `describe` words an error in one."""
    if len(targets := table.known(target, "target")) != 1:
        raise InputError(f"The target must be the label of one column; got {target!r}.")
    candidates = [label for label in dict.fromkeys(columns) if label not in targets]
    if not 1 <= (count := len(candidates)) <= MAX_CANDIDATES:
        raise InputError(
            f"A blanket is sought among 1 to {MAX_CANDIDATES:,} columns beside the target, but there are {count:,}. "
            f"Give it {'fewer' if count else 'more'}."
        )
    level = level_among(alpha, count, context)
    fields = read_variables(table, [*targets, *candidates], context)
    with Progress(0, "tests", context.progress) as bar, one_warning():
        search = _Search(fields.pop(targets[0]), fields, alpha, level, context, bar)
        rows = search.run()
    found = pd.DataFrame(
        [(row.pvalue, min(1, row.pvalue * len(candidates)), row.score, row.shuffle) for row in rows.values()],
        pd.Index(list(rows), name="column", tupleize_cols=False),
        ["pvalue", "pvalue_adjusted", "score", "shuffle"],
    )
    return found.astype(dict.fromkeys(found.columns[:3], float)), search.omissions(list(rows), describe)


@dataclass
class _Search:
    """Forward selection with early dropping (Borboudakis and Tsamardinos 2019), pruned as it goes."""

    target: Field
    candidates: dict[Hashable, Field]
    alpha: float
    level: float
    context: Context
    bar: Progress
    _answers: dict[tuple[Hashable, frozenset[Hashable]], Row] = field(default_factory=dict)

    def run(self) -> dict[Hashable, Row]:
        """Each chosen column's test, given the others. Rounds repeat, since a spouse shows only after its child."""
        chosen: list[Hashable] = []
        seen: list[set[Hashable]] = []
        self._check_testable()
        while set(chosen) not in seen and len(seen) < MAX_ROUNDS:
            seen.append(set(chosen))
            chosen = self._round(chosen)
            if set(chosen) in seen:
                chosen = self._add_pair(chosen)
        while (kept := self._prune(chosen)) != chosen:
            chosen = kept
        return self._test(chosen, chosen)

    def omissions(self, chosen: list[Hashable], describe: Callable[[InputError], str]) -> list[str]:
        if len(chosen) == MAX_CHOSEN < len(self.candidates):
            return [f"The search stopped at the limit of {MAX_CHOSEN} columns. The blanket may hold more."]
        rows = self._test(list(self.candidates), chosen)
        if errors := [(label, row.error) for label, row in rows.items() if row.error]:
            (label, error), others = errors[0], f" and {len(errors) - 1} more" if errors[1:] else ""
            return [f"Column {label!r}{others} could not be tested. {describe(error)}"]
        return []

    def _round(self, chosen: list[Hashable]) -> list[Hashable]:
        """Add the strongest candidates until none is left. One that looks independent sits out the round.

        All are ranked again once the chosen have doubled. Until then, each is only tested when its turn comes.
        """
        left = [label for label in self.candidates if label not in chosen]
        while left and len(chosen) < MAX_CHOSEN:
            rows, enough = self._test(left, chosen), min(max(2 * len(chosen), 1), MAX_CHOSEN)
            left = [label for label, row in rows.items() if row.pvalue <= self.alpha]
            if not (passed := [label for label in left if rows[label].pvalue <= self.level]):
                break
            for label in passed:
                if len(chosen) < enough and self._passes(label, chosen):
                    chosen = [*chosen, label]
                    left.remove(label)
            chosen = self._prune(chosen)
        return chosen

    def _add_pair(self, chosen: list[Hashable]) -> list[Hashable]:
        """Look one step ahead, for two columns that act together and are each too faint to be chosen first."""
        if len(chosen) + 2 > MAX_CHOSEN:
            return chosen
        alone = self._test([label for label in self.candidates if label not in chosen], [])
        suspects = list(self._test([label for label, row in alone.items() if row.pvalue <= self.alpha], chosen))
        for place, lead in enumerate(suspects[:LEADS]):
            rows = self._test(suspects[place + 1 : PARTNERS], [*chosen, lead])
            if partners := [label for label, row in rows.items() if row.pvalue <= self.level / LEADS]:
                return self._prune([*chosen, lead, partners[0]])
        return chosen

    def _prune(self, chosen: list[Hashable]) -> list[Hashable]:
        """Drop the columns that are redundant beside the others, the weakest first, in one pass."""
        for label, row in reversed(self._test(chosen, chosen).items()):
            if row.pvalue > self.level and not self._passes(label, chosen):
                chosen = [other for other in chosen if other != label]
        return chosen

    def _passes(self, label: Hashable, chosen: list[Hashable]) -> bool:
        return self._test([label], chosen)[label].pvalue <= self.level

    def _test(self, labels: list[Hashable], chosen: list[Hashable]) -> dict[Hashable, Row]:
        """Each column against the target, given the chosen ones other than itself. The strongest comes first."""
        keys = {label: (label, frozenset(chosen) - {label}) for label in labels}
        new = [label for label in labels if keys[label] not in self._answers]
        questions = [
            Question((self.candidates[label],), (self.target,), tuple(self.candidates[z] for z in chosen if z != label))
            for label in new
        ]
        for label, row in zip(new, answer_all(questions, self.context, estimates=False, shared=self.bar), strict=True):
            self._answers[keys[label]] = row._replace(pvalue=1.0, score=0.0) if row.error else row
        rows = {label: self._answers[key] for label, key in keys.items()}
        return dict(sorted(rows.items(), key=lambda item: (item[1].pvalue, -item[1].score)))

    def _check_testable(self) -> None:
        rows = list(self._test(list(self.candidates), []).values())
        if all(row.error or row.reason for row in rows):
            raise rows[0].error or InputError(
                f"Nothing could be tested: {self.target.label!r} is constant, or every other column is. "
                "Choose columns that vary."
            )
