"""Running a kernel over a range, on several threads."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

Report = Callable[[float], None] | None

# These change only the speed. They are in seconds.
WORTH_A_THREAD = 240e-6  # the work that repays waking a thread, even on a busy machine
SHORTEST_CHUNK = 100e-6  # a shorter one is mostly the cost of the call
LONGEST_CHUNK = 0.05  # Ctrl-C and the progress bar wait for a chunk to end


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork keeps the pool but not its threads."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="cmitest")


def _start(task: Callable[[], None], count: int) -> list[Future[None]]:
    """Start a task on `count` threads, or on none once the main script has ended and Python has closed its pools."""
    started = []
    try:
        for _ in range(count):
            started.append(_pool(os.getpid()).submit(task))
    except RuntimeError as error:
        if "shutdown" not in str(error):  # any other failure leaves a task in the queue that nobody would wait for
            raise
    return started


def _chunks(size: int, seconds: float, threads: int) -> deque[tuple[int, int]]:
    """Cut a range into chunks that shrink toward the end, so that the threads finish together."""
    shortest, longest = (max(1, int(limit * size / seconds)) for limit in (SHORTEST_CHUNK, LONGEST_CHUNK))
    chunks: deque[tuple[int, int]] = deque()
    first = 0
    while first < size:
        share = size if threads == 1 else (size - first) // (threads + 1)
        last = min(size, first + max(shortest, min(share, longest)))
        chunks.append((first, last))
        first = last
    return chunks


def weighted(report: Report, weight: float) -> Report:
    """A report for one piece of the work, which counts for `weight` in the whole."""
    return None if report is None else lambda share: report(weight * share)


def parallel_for[T](
    work: Callable[[int, int], T], size: int, seconds: float, threads: int, report: Report = None
) -> list[T]:
    """Call `work(first, last)` on chunks of `range(size)`, and return the results in any order.

    `seconds` is a rough estimate for the whole range on one thread. The calling thread takes
    part, and passes `report` each share of the range that is done.
    """
    threads = max(1, min(threads, size, int(seconds / WORTH_A_THREAD)))
    if threads == 1 and seconds < LONGEST_CHUNK and not report:
        return [work(0, size)]
    chunks = _chunks(size, seconds, threads)
    results = []

    def drain() -> None:
        while True:
            try:
                first, last = chunks.popleft()
            except IndexError:
                return
            results.append(work(first, last))
            if report:
                report((last - first) / size)

    try:
        helpers = _start(drain, threads - 1)
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        chunks.clear()  # after an error or Ctrl-C, the helpers stop at the end of their chunk
    return results


def side_by_side[T, U](first: Callable[[], T], second: Callable[[], U], threads: int) -> tuple[T, U]:
    """Make two calls, at once if there is a thread to spare."""
    calls = (first, second)
    parts = parallel_for(lambda a, b: [(i, calls[i]()) for i in range(a, b)], 2, LONGEST_CHUNK, threads)
    results: dict[int, Any] = dict(pair for part in parts for pair in part)
    return results[0], results[1]
