"""One test, from the fields of a question to its result."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cmitest._core.options import Options
from cmitest._core.pvalue import monte_carlo_pvalue
from cmitest._core.result import CMIResult
from cmitest._data.fields import Field
from cmitest._data.sample import Sample, complete_rows, coordinates, make_sample, precedence
from cmitest._data.table import Question
from cmitest._knn.batch import Engine
from cmitest._knn.single import estimate
from cmitest._runtime.cache import Cache
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES
from cmitest._runtime.workers import Workers, cluster_size, run_remotely, send
from cmitest._surrogates.choice import choose_shuffle
from cmitest._surrogates.shuffles import Shuffle

WORTH_A_CLUSTER = 500_000  # rows times shuffles


def measure(question: Question[Field], options: Options, cache: Cache, workers: Workers) -> float:
    """The estimate alone."""
    sample, _, k = _prepare(question, options, cache)
    return estimate(*coordinates(sample, k), k, workers.threads) if sample.x and sample.y else 0.0


def answer(
    question: Question[Field],
    options: Options,
    cache: Cache,
    workers: Workers,
    progress: bool | None = False,
    either_way: bool = False,
) -> CMIResult:
    """The test. With `either_way`, the data decides which of X and Y is shuffled, not their order."""
    sample, n, k = _prepare(question, options, cache)
    if not sample.x or not sample.y:  # a constant is independent of everything
        return CMIResult(0.0, 1.0, np.zeros(options.n_shuffle), n, k)
    if either_way:
        x, y = sorted(sample[:2], key=lambda role: (len(role), [precedence(column) for column in role]))
        sample = Question(x, y, sample.z)

    def test() -> CMIResult:
        with Progress(options.n_shuffle, "shuffles", progress) as bar:
            arranged, shuffle = choose_shuffle(sample, options, cache, workers.threads)
            job = _Job(Engine(*coordinates(arranged, k), k), shuffle)
            if workers.cluster and n * options.n_shuffle >= WORTH_A_CLUSTER:
                batches = _on_cluster(job, options, workers, bar)
            else:
                ranges = _ranges(options, job.engine.batch_size)
                batches = (job.statistics(*bounds, workers.threads, bar.advance) for bounds in ranges)
            return CMIResult(*monte_carlo_pvalue(batches, options.stop_after), n, k)

    key = (options, *(tuple(column.key for column in role) for role in sample))
    return cache.get(key, test, 8 * options.n_shuffle)


def _prepare(question: Question[Field], options: Options, cache: Cache) -> tuple[Sample, int, int]:
    """The sample, its number of rows, and k as a count."""
    question = complete_rows(question, options.nan_policy)
    n = len(question.x[0].values)
    k = options.neighbours(n)
    return make_sample(question, options, cache), n, k


@dataclass
class _Job:
    """Gives the statistics of a range of surrogates. Number 0 is the data itself."""

    engine: Engine
    shuffle: Shuffle

    def statistics(self, first: int, last: int, threads: int = 1, report: Report = None) -> np.ndarray:
        donors = np.empty((last - first, self.shuffle.width, self.engine.n), np.int32)
        parallel_for(lambda a, b: self.shuffle.draw(first + a, donors[a:b]), len(donors), 5e-9 * donors.size, threads)
        if first == 0:
            donors[0] = np.arange(self.engine.n)
        return self.engine.statistics(donors, threads, weighted(report, len(donors)))


def _ranges(options: Options, size: int) -> Iterator[tuple[int, int]]:
    """Batches of surrogates. They start small if the test may stop early."""
    first, step = 0, LANES if options.stop_after else size
    while first <= options.n_shuffle:
        yield first, min(first + step, options.n_shuffle + 1)
        first, step = first + step, min(first + step, size)


def _on_cluster(job: _Job, options: Options, workers: Workers, bar: Progress) -> Iterator[np.ndarray]:
    """Send the batches out in waves, so that stopping early leaves no task behind."""
    handle, slots = send(workers.cluster, job), cluster_size(workers.cluster)
    ranges = _ranges(options, LANES * (1 + min(options.n_shuffle // (4 * slots * LANES), 7)))
    while wave := list(islice(ranges, slots if options.stop_after else 64 * slots)):
        batches = []
        for batch in run_remotely(_Job.statistics, handle, wave):
            batches.append(batch)
            bar.advance(len(batch))
        yield from batches
