"""Many questions on one table."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cmitest.engine.threads import spread
from cmitest.memo import Memo
from cmitest.options import Options
from cmitest.procedure import answer
from cmitest.progress import Progress
from cmitest.sample.fields import Field
from cmitest.sample.questions import Question, Table
from cmitest.workers import Workers, cluster_size, run_remotely, send

Row = tuple[float, float, int, str | None]  # the statistic, the p-value, the rows used, the reason

SMALL = 1e9  # rows squared times shuffles, below which a test ends soon enough to have one thread to itself


def answer_many(
    table: Table, asked: Iterable[Any], options: Options, workers: Workers, progress: bool | None
) -> pd.DataFrame:
    labels = [_labels(table, question) for question in asked]
    batch = _Batch([_read(table, question) for question in labels], options)
    count = len(labels)
    with Progress(count, "tests", progress) as bar:
        if workers.cluster:
            size = 1 + min(count // (4 * cluster_size(workers.cluster)), 50)
            ranges = ((first, min(first + size, count)) for first in range(0, count, size))
            rows = []
            for part in run_remotely(_Batch.rows, send(workers.cluster, batch), ranges):
                rows += part
                bar.advance(len(part))
        elif count >= workers.threads and table.n_rows**2 * options.n_shuffle <= SMALL:
            rows = [_failure("")] * count

            def work(first: int, last: int) -> None:
                rows[first:last] = batch.rows(first, last)

            spread(work, count, float(count), workers.threads, lambda share: bar.advance(share * count))
        else:
            rows = []
            for index in range(count):
                rows += batch.rows(index, index + 1, workers)
                bar.advance(1)
    return _tabulate(labels, rows)


@dataclass
class _Batch:
    questions: list[Question[Field] | str]  # or why one cannot be read
    options: Options
    memo: Memo = field(default_factory=Memo)

    def rows(self, first: int, last: int, workers: Workers = Workers()) -> list[Row]:  # noqa: B008
        return [self._row(question, workers) for question in self.questions[first:last]]

    def _row(self, question: Question[Field] | str, workers: Workers) -> Row:
        if isinstance(question, str):
            return _failure(question)
        try:
            result = answer(question, self.options, self.memo, workers)
        except ValueError as error:
            return _failure(str(error))
        return result.statistic, result.pvalue, result.n_samples, None


def _failure(reason: str) -> Row:
    return np.nan, np.nan, 0, reason


def _labels(table: Table, question: Any) -> Question[Hashable]:
    if not isinstance(question, tuple | list) or len(question) not in (2, 3):
        raise ValueError(f"Each question must be (x, y) or (x, y, z); got {question!r}.")
    return Question(*map(table.labels, (*question, None)[:3]))


def _read(table: Table, labels: Question[Hashable]) -> Question[Field] | str:
    try:
        return table.fields(table.question(*map(list, labels)))
    except ValueError as error:
        return str(error)


def _tabulate(labels: list[Question[Hashable]], rows: list[Row]) -> pd.DataFrame:
    from scipy.stats import false_discovery_control  # slow to import, and only needed here

    results = pd.DataFrame(
        [(*question, *row) for question, row in zip(labels, rows, strict=True)],
        columns=["x", "y", "z", "statistic", "pvalue", "n_samples", "reason"],
    ).astype({"statistic": float, "pvalue": float, "n_samples": int})
    pvalues = results["pvalue"].dropna()
    results.insert(5, "pvalue_adjusted", pd.Series(false_discovery_control(pvalues), pvalues.index, float))
    return results
