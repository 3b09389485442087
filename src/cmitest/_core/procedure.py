"""One test, in stages: fields, sample, fit, surrogates, statistics, p-value, result."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cmitest._core.context import Context
from cmitest._core.options import Options
from cmitest._core.pvalue import monte_carlo_pvalue
from cmitest._core.result import CMIResult
from cmitest._data.fields import Field
from cmitest._data.sample import Sample, make_sample, precedence
from cmitest._data.table import Question
from cmitest._regression.fit import Fit, fit_guide
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES
from cmitest._runtime.workers import Workers, cluster_size, run_remotely, send
from cmitest._statistics.cmi import NeighbourCMI, estimate_cmi
from cmitest._statistics.statistic import Statistic
from cmitest._surrogates.choice import choose_shuffle, needs_fit
from cmitest._surrogates.shuffles import Shuffle

WORTH_A_CLUSTER = 500_000  # speed only: the rows times shuffles that repay sending a test away


def measure(question: Question[Field], context: Context) -> float:
    """The estimate alone."""
    sample = prepare(question, context)
    return estimate_cmi(sample, context.options.neighbours(sample.n), context.workers.threads)


def answer(question: Question[Field], context: Context, either_way: bool = False) -> CMIResult:
    """The test. With `either_way`, the data decides which of X and Y is shuffled, not their order."""
    options, sample = context.options, prepare(question, context)
    k = options.neighbours(sample.n)
    if not sample.x or not sample.y:  # a constant is independent of everything
        return CMIResult(0.0, 1.0, np.zeros(options.n_shuffle), sample.n, k)
    if either_way:
        sample = min(sample, sample.swapped(), key=lambda way: (len(way.x), [precedence(column) for column in way.x]))
    return context.cache.get((options, sample.key), lambda: _test(sample, k, context), 8 * options.n_shuffle)


def prepare(question: Question[Field], context: Context) -> Sample:
    """The complete rows of a question, transformed."""
    options = context.options
    standardize = options.transform == "standardize"
    return make_sample(
        question, context.cache, standardize=standardize, seed=options.seed, nan_policy=options.nan_policy
    )


def regress(sample: Sample, context: Context) -> Fit | None:
    """The fit of X and Y on Z, or None if no later stage has a use for it."""
    return fit_guide(sample) if needs_fit(sample, context.options) else None


def _test(sample: Sample, k: int, context: Context) -> CMIResult:
    options = context.options
    with Progress(options.n_shuffle, "shuffles", context.progress) as bar:
        fit = regress(sample, context)
        sample, shuffle = choose_shuffle(sample, fit, options, context.cache, context.workers.threads)
        batches = evaluate(NeighbourCMI(sample, k), shuffle, sample.n, context, bar)
        return CMIResult(*monte_carlo_pvalue(batches, options.stop_after), sample.n, k)


def evaluate(statistic: Statistic, shuffle: Shuffle, n: int, context: Context, bar: Progress) -> Iterator[np.ndarray]:
    """The statistic of the data and then of each surrogate of `n` rows, in batches that are computed on demand."""
    job, options, workers = _Job(statistic, shuffle, n), context.options, context.workers
    if workers.cluster and n * options.n_shuffle >= WORTH_A_CLUSTER:
        return _on_cluster(job, options, workers, bar)
    return (job.statistics(*bounds, workers.threads, bar.advance) for bounds in _ranges(options, statistic.batch_size))


@dataclass
class _Job:
    """Gives the statistics of a range of surrogates. Number 0 is the data itself."""

    statistic: Statistic
    shuffle: Shuffle
    n: int

    def statistics(self, first: int, last: int, threads: int = 1, report: Report = None) -> np.ndarray:
        donors = np.empty((last - first, self.shuffle.width, self.n), np.int32)
        parallel_for(lambda a, b: self.shuffle.draw(first + a, donors[a:b]), len(donors), 5e-9 * donors.size, threads)
        if first == 0:
            donors[0] = np.arange(self.n)
        return self.statistic.values(donors, threads, weighted(report, len(donors)))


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
