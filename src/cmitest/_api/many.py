"""Many questions on one table."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cmitest._core.context import Context
from cmitest._core.procedure import answer, decide, decide_with_slope
from cmitest._core.row_order import Doubt, warn_of
from cmitest._core.size import EffectSize, estimate_size
from cmitest._data.fields import Field
from cmitest._data.table import Question, Table
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.workers import ALONE, Workers, cluster_size, run_remotely, send

# Speed only: up to here a test ends soon enough to have one thread to itself.
FEW_ROWS = 50_000
FEW_PAIRS = 2e9  # for the paper's test, the rows squared times the shuffles
SIZE_COLUMNS = ("nats", "low", "high", "correlation", "slope", "slope_low", "slope_high")


class Row(NamedTuple):
    statistic: float = np.nan
    pvalue: float = np.nan
    n_samples: int = 0
    score: float = np.nan
    shuffle: str | None = None
    reason: str | None = None  # why nothing could be tested
    error: InputError | None = None
    size: EffectSize | None = None
    slope: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # with the ends of its interval
    doubt: Doubt | None = None


def answer_table(
    table: Table,
    asked: Iterable[Any],
    context: Context,
    describe: Callable[[InputError], str] = str,
    effect_size: bool = False,
) -> pd.DataFrame:
    """The table of `test_many`. `describe` words the reason for a question that cannot be answered."""
    from scipy.stats import false_discovery_control  # slow to import, and only needed here

    labels = [_labels(table, question) for question in asked]
    rows = answer_all([_read(table, question) for question in labels], context, sizes=effect_size)
    results = pd.DataFrame(
        [
            (*question, row.statistic, row.pvalue, row.n_samples, row.score, row.shuffle, _reason(row, describe))
            for question, row in zip(labels, rows, strict=True)
        ],
        columns=[*Question._fields, "statistic", "pvalue", "n_samples", "score", "shuffle", "reason"],
    ).astype({"statistic": float, "pvalue": float, "n_samples": int, "score": float})
    pvalues = results["pvalue"].dropna()
    results.insert(5, "pvalue_adjusted", pd.Series(false_discovery_control(pvalues), pvalues.index, float))
    for name in SIZE_COLUMNS if effect_size else ():
        values = np.array([getattr(row.size, name) if row.size else np.nan for row in rows])
        results.insert(results.columns.get_loc("n_samples"), name, values)
    return results


def answer_all(
    questions: Sequence[Question[Field] | InputError],
    context: Context,
    estimates: bool = True,
    shared: Progress | None = None,
    sizes: bool = False,
    slopes: bool = False,
) -> list[Row]:
    """Answer each question. An error in place of one says why it could not be read.

    Without `estimates` the rows have no statistic and no count of samples, which saves time.
    They then have a slope if `slopes` is set. With `sizes` they have an effect size.
    A search passes its `shared` bar, which then counts these tests among its own.
    """
    batch, count, workers = (
        _Batch(questions, context.alone(), estimates, sizes, slopes),
        len(questions),
        context.workers,
    )
    n = max((len(question.x[0].values) for question in questions if not isinstance(question, InputError)), default=0)
    rows = [Row()] * count
    with nullcontext(shared) if shared else Progress(count, "tests", context.progress) as bar:
        if shared:
            shared.expect(count)
        if workers.cluster and count > 1:
            size = 1 + min(count // (4 * cluster_size(workers.cluster)), 50)
            ranges = [(first, min(first + size, count)) for first in range(0, count, size)]
            parts = run_remotely(workers.cluster, _Batch.rows, send(workers.cluster, batch), ranges)
            for part, (first, last) in zip(parts, ranges, strict=True):
                rows[first:last] = part
                bar.advance(len(part))
        elif count >= workers.threads and _is_quick(n, context):

            def work(first: int, last: int) -> None:
                rows[first:last] = batch.rows(first, last)

            parallel_for(work, count, count, workers.threads, lambda share: bar.advance(share * count))
        else:
            for index in range(count):
                rows[index] = batch.row(questions[index], workers)
                bar.advance(1)
    if doubted := [index for index, row in enumerate(rows) if row.doubt]:
        x, y, _ = ([field.label for field in role] for role in questions[doubted[0]])  # type: ignore[union-attr]
        others = f" and {len(doubted) - 1} more" if doubted[1:] else ""
        warn_of(
            rows[doubted[0]].doubt,
            f"In the test of {', '.join(map(repr, x))} against {', '.join(map(repr, y))}{others}: ",
        )
    return rows


@dataclass
class _Batch:
    questions: Sequence[Question[Field] | InputError]
    context: Context
    estimates: bool
    sizes: bool
    slopes: bool

    def rows(self, first: int, last: int) -> list[Row]:
        return [self.row(question, ALONE) for question in self.questions[first:last]]

    def row(self, question: Question[Field] | InputError, workers: Workers) -> Row:
        if isinstance(question, InputError):
            return Row(error=question)
        context = replace(self.context, workers=workers)
        try:
            if self.estimates:
                result = answer(question, context, described=False)
                found, row = result._finding, Row(result.statistic, n_samples=result.n_samples)
            elif self.slopes:
                found, slope = decide_with_slope(question, context)
                row = Row(slope=slope)
            else:
                found, row = decide(question, context), Row()
            return row._replace(
                pvalue=found.pvalue,
                score=found.score,
                shuffle=found.shuffle,
                reason=found.reason,
                doubt=found.doubt,
                size=estimate_size(question, context) if self.sizes else None,
            )
        except InputError as error:
            return Row(error=_bare(error))


def _is_quick(n: int, context: Context) -> bool:
    options = context.options
    return n * n * options.n_shuffle <= FEW_PAIRS if options.shuffle == "local" else n <= FEW_ROWS


def _reason(row: Row, describe: Callable[[InputError], str]) -> str | None:
    return describe(row.error) if row.error else row.reason


def _labels(table: Table, question: Any) -> Question[Hashable]:
    if not isinstance(question, tuple | list) or len(question) not in (2, 3):
        raise InputError(f"Each question must be (x, y) or (x, y, z); got {question!r}.")
    return Question(*map(table.labels, (*question, None)[:3]))


def _read(table: Table, labels: Question[Hashable]) -> Question[Field] | InputError:
    try:
        return table.fields(table.question(*map(list, labels)))
    except InputError as error:
        return _bare(error)


def _bare(error: InputError) -> InputError:
    """A copy without the traceback, which would keep the question's arrays alive."""
    return InputError(str(error), error.option)
