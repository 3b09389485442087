"""Running trials: the statistics of the data and of each surrogate, in batches, here or on a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cmitest._core.context import Context
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES
from cmitest._runtime.workers import cluster_size, run_remotely, send
from cmitest._statistics.statistic import Trial

WORTH_A_CLUSTER = 500_000  # speed only: the rows times shuffles that repay sending a test away

Batch = list[np.ndarray]  # the values of each statistic


def evaluate(trials: list[Trial], count: int, context: Context, bar: Progress) -> Iterator[Batch]:
    """The data and `count` surrogates, computed on demand. `bar` advances by 1 in all."""
    job, early, workers = _Job(trials), context.options.stop_after is not None, context.workers
    if workers.cluster and trials[0].n * count >= WORTH_A_CLUSTER:
        return _on_cluster(job, count, early, workers.cluster, bar)
    size = min(statistic.batch_size for trial in trials for statistic in trial.statistics)
    report = None if bar.hidden else bar.advance
    return (job.values(*bounds, workers.threads, report) for bounds in _ranges(count, early, size))


@dataclass
class _Job:
    """Gives the statistics of a range of surrogates. Number 0 is the data itself."""

    trials: list[Trial]

    def values(self, first: int, last: int, threads: int = 1, report: Report = None) -> Batch:
        part = weighted(report, (last - first) / sum(len(trial.statistics) for trial in self.trials))
        batch = []
        for trial in self.trials:
            donors = _draw(trial, first, last, threads)
            batch += [statistic.values(donors, threads, part) for statistic in trial.statistics]
        return batch


def _draw(trial: Trial, first: int, last: int, threads: int) -> np.ndarray:
    donors = np.empty((last - first, trial.n), np.int32)
    parallel_for(lambda a, b: trial.shuffle.draw(first + a, donors[a:b]), len(donors), 3e-9 * donors.size, threads)
    if first == 0:
        donors[0] = np.arange(trial.n)
    return donors


def _ranges(count: int, early: bool, size: int) -> Iterator[tuple[int, int]]:
    """Batches of surrogates. They start small if the test may stop early."""
    first, step = 0, LANES if early else size
    while first <= count:
        yield first, min(first + step, count + 1)
        first, step = first + step, min(first + step, size)


def _on_cluster(job: _Job, count: int, early: bool, cluster: object, bar: Progress) -> Iterator[Batch]:
    """Send the batches out in waves, so that stopping early leaves no task behind."""
    handle, slots = send(cluster, job), cluster_size(cluster)
    ranges = _ranges(count, early, LANES * (1 + min(count // (4 * slots * LANES), 7)))
    while wave := list(islice(ranges, slots if early else 64 * slots)):
        batches = []
        for batch in run_remotely(_Job.values, handle, wave):
            batches.append(batch)
            bar.advance(len(batch[0]))
        yield from batches
