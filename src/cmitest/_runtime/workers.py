"""Where work runs: how many threads to use here, and whether joblib has been given a cluster."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import joblib

from cmitest._runtime.errors import InputError

_cores = cache(joblib.cpu_count)  # it reads the container's quota, which takes longer than a small test


class Workers(NamedTuple):
    threads: int = 1
    cluster: Any = None  # a Dask client


ALONE = Workers()


def find_workers(n_jobs: int | None) -> Workers:
    """Read `n_jobs` as joblib does. Inside another pool's worker, "all cores" means one."""
    if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of threads, -1 for all cores, or None; got {n_jobs!r}.", "n_jobs")
    backend, configured = _active_backend()
    n_jobs = n_jobs or configured or 1
    nested = getattr(backend, "nesting_level", 0) or _in_dask_worker()
    cores = 1 if nested else _cores()
    threads = int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))
    return Workers(threads, None if nested or n_jobs == 1 else getattr(backend, "client", None))


def _active_backend() -> tuple[Any, int | None]:
    """joblib's backend and its `n_jobs`. It has no public call for the backend, so do without if this one goes."""
    try:
        backend, n_jobs = joblib.parallel.get_active_backend()
    except AttributeError, TypeError, ValueError:
        return None, joblib.effective_n_jobs(None)
    return backend, n_jobs


def _in_dask_worker() -> bool:
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)  # a worker has imported it already
    try:
        return get_worker is not None and get_worker() is not None
    except ValueError:  # not in a task
        return False


def cluster_size(cluster: Any) -> int:
    return max(1, sum(cluster.nthreads().values()))


def send(cluster: Any, payload: Any) -> Any:
    """Send something to the cluster once, and return a handle that tasks can take as an argument.

    Scattered data dies with the worker that holds it, and the call then
    hangs. The result of a task is recomputed instead, from the scheduler's copy.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return cluster.submit(_Parcel(payload).open, pure=False)


class _Parcel:
    """Hides a payload from Dask, which would search lists and tuples for tasks."""

    def __init__(self, payload: Any) -> None:
        self.payload = payload

    def open(self) -> Any:
        return self.payload


def run_remotely(
    cluster: Any, task: Callable[..., Any], handle: Any, ranges: Iterable[tuple[int, int]]
) -> Iterator[Any]:
    """The results of `task(payload, first, last)` for each range, in order."""
    futures = [cluster.submit(task, handle, *bounds, pure=False) for bounds in ranges]
    try:
        yield from (future.result() for future in futures)
    finally:
        cluster.cancel(futures)
