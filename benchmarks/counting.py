"""What each way of counting neighbours earns: the slow-down when it is switched off, on the shapes that it is for.

Run `python -m benchmarks.counting`. The times are of one thread's CPU, and each pair is checked to agree.
"""

import time
from contextlib import ExitStack
from unittest import mock

import numpy as np

from benchmarks.statistic import columns
from benchmarks.timing import show
from cmitest._knn.batch import Engine
from cmitest._knn.single import estimate, sum_digammas
from cmitest._knn.space import space_of

# Each way, the settings in `cmitest._knn` that switch it off, and shapes: the kind of columns, rows, columns in Z, k,
# and how many orders of X are estimated (the data's and the shuffles')
WAYS = {
    "Boxes, not trees": (
        {"single.boxes_pay": lambda *_: False},
        [("ranks", 3000, 2, 0.2, 1), ("ranks", 10_000, 3, 0.2, 1), ("standardised", 5000, 3, 0.2, 1)],
    ),
    "Trees, not boxes": (
        {"single.boxes_pay": lambda *_: True},
        [("ranks", 10_000, 2, 10, 1), ("ranks", 100_000, 3, 20, 1), ("standardised", 200, 2, 0.2, 1)],
    ),
    "Pairs on few rows": (
        {"single.pairs_pay": lambda *_: False},
        [("ranks", 200, 2, 0.2, 1), ("ranks", 1000, 3, 0.2, 1), ("ranks", 2000, 8, 0.2, 1)],
    ),
    "Pages from a tree": ({"boxes.TREE_ROWS": np.inf}, [("ranks", 100_000, 1, 0.2, 1)]),
    "Lanes, not one by one": (
        {"batch.Engine._in_lanes": lambda engine, donors, *_: one_by_one(engine, donors)},
        [("ranks", 250, 1, 0.2, 101), ("ranks", 4000, 3, 0.2, 101), ("ranks", 10_000, 2, 10, 101)],
    ),
    "One tree for X with no Z": (
        {"batch.Engine._count_in_x": lambda engine, _, donors, radii, threads: tree_each(engine, donors, radii)},
        [("ranks", 1000, 0, 0.2, 101), ("ranks", 10_000, 0, 10, 101)],
    ),
    "A tree for each shuffle": (
        {"batch.TREE_COST": np.inf},
        [("ranks", 100_000, 1, 10, 64), ("standardised", 30_000, 1, 10, 64)],
    ),
    "The last few one by one": (
        {"batch.FEW": 0, "batch.FEW_FLOATS_WITHOUT_Z": 0},
        [("ranks", 4000, 3, 0.2, 65), ("ranks", 4000, 3, 0.2, 3), ("standardised", 2000, 0, 0.2, 20)],
    ),
    "A 16-bit copy of floats": (
        {"batch.choose_scale": lambda *_: None},
        [("standardised", 1000, 1, 0.2, 101), ("standardised", 4000, 3, 0.2, 101)],
    ),
}


def one_by_one(engine, donors):
    return [estimate(engine.x.take(rows, axis=1), engine.y, engine.z, engine.k, 1) for rows in donors]


def tree_each(engine, donors, radii):
    spaces = (space_of(engine.x.take(rows, axis=1)) for rows in donors)
    places = engine.space.places
    return np.array([sum_digammas(s, radii[places[s.order], i : i + 1], engine.k, 1)[0] for i, s in enumerate(spaces)])


def work(kind, n, dz, k, count):
    """X is shuffled among rows that are near in the first column of Z, or among all."""
    x, y, z = columns(kind, n, dz)
    k, rng = k if k >= 1 else int(k * n), np.random.default_rng(0)
    if count == 1:
        return lambda: [estimate(x, y, z, k, 1)]
    order = z[0].argsort() if dz else np.arange(n)
    donors = np.empty((count, n), np.int32)
    donors[:, order] = order[(np.arange(n) + (5 if dz else n * n) * rng.random((count, n))).argsort()]
    return lambda: Engine(x, y, z, k).statistics(donors).tolist()


def seconds(call):
    """The answer and the least time, from two calls or more. The first may compile."""
    times = []
    while len(times) < 2 or sum(times[1:]) < 0.2:
        start = time.thread_time()
        answer = call()
        times.append(time.thread_time() - start)
    return answer, min(times)


def rows():
    for way, (settings, shapes) in WAYS.items():
        for shape in shapes:
            call = work(*shape)
            answer, usual = seconds(call)
            with ExitStack() as stack:
                for name, value in settings.items():
                    stack.enter_context(mock.patch(f"cmitest._knn.{name}", value))
                other, without = seconds(call)
            assert answer == other, (way, shape)
            yield way, *shape, 1e3 * usual, without / usual


if __name__ == "__main__":
    show(["way", "columns", "rows", "Z", "k", "orders of X", "ms", "slow-down without it"], rows())
