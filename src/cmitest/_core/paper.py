"""The paper's test: the statistic of the data and of each local shuffle, in batches, here or on a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cmitest._core.context import Context
from cmitest._core.finding import Finding
from cmitest._core.pvalue import monte_carlo_pvalue
from cmitest._data.sample import Sample, coordinates
from cmitest._knn.batch import Engine
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES
from cmitest._runtime.workers import cluster_size, run_remotely, send
from cmitest._surrogates.local import local_shuffle
from cmitest._surrogates.shuffles import Shuffle

WORTH_A_CLUSTER = 500_000  # speed only: the rows times shuffles that repay sending a test away


def paper_test(sample: Sample, context: Context, bar: Progress) -> Finding:
    """On a sharpened sample. `bar` advances by 1 for each shuffle."""
    options, workers, n = context.options, context.workers, sample.n
    k, count, early = options.neighbours(n), options.n_shuffle, options.stop_after is not None
    shuffle = local_shuffle(sample.z, n, options.n_shuffle_nbrs, options.seed, context.cache, workers.threads)
    job = _Job(Engine(*coordinates(sample, k), k), shuffle, n)
    if workers.cluster and n * count >= WORTH_A_CLUSTER:
        batches = _on_cluster(job, count, early, workers.cluster, bar)
    else:
        ranges, report = _ranges(count, early, job.engine.batch_size), None if bar.hidden else bar.advance
        batches = (job.statistics(*bounds, workers.threads, report) for bounds in ranges)
    score, pvalue, null = monte_carlo_pvalue(batches, options.stop_after)
    null.flags.writeable = False  # a cache may hand the same array to several callers
    return Finding(pvalue, score, "local", null=null)


@dataclass
class _Job:
    engine: Engine
    shuffle: Shuffle
    n: int

    def statistics(self, first: int, last: int, threads: int = 1, report: Report = None) -> np.ndarray:
        """Those of a range of surrogates. Number 0 is the data itself."""
        donors = np.empty((last - first, self.n), np.int32)
        parallel_for(lambda a, b: self.shuffle.draw(first + a, donors[a:b]), len(donors), 3e-9 * donors.size, threads)
        if first == 0:
            donors[0] = np.arange(self.n)
        return self.engine.statistics(donors, threads, weighted(report, last - first))


def _ranges(count: int, early: bool, size: int) -> Iterator[tuple[int, int]]:
    """Batches of surrogates. They start small if the test may stop early."""
    first, step = 0, LANES if early else size
    while first <= count:
        yield first, min(first + step, count + 1)
        first, step = first + step, min(first + step, size)


def _on_cluster(job: _Job, count: int, early: bool, cluster: object, bar: Progress) -> Iterator[np.ndarray]:
    """Send the batches out in waves, so that stopping early leaves no task behind."""
    handle, slots = send(cluster, job), cluster_size(cluster)
    ranges = _ranges(count, early, LANES * (1 + min(count // (4 * slots * LANES), 7)))
    while wave := list(islice(ranges, slots if early else 64 * slots)):
        batches = []
        for batch in run_remotely(cluster, _Job.statistics, handle, wave):
            batches.append(batch)
            bar.advance(len(batch))
        yield from batches
