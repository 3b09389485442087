"""Where the time goes. Run `python -m benchmarks.overhead` on a quiet machine."""

import sys
import time
from functools import partial

import numpy as np
from numba.core.dispatcher import Dispatcher

from benchmarks.timing import once, race, show, table
from cmitest import CMITest
from cmitest._knn import lanes
from cmitest._knn.space import make_space
from cmitest._runtime.arrays import aligned
from cmitest._runtime.jit import kernel
from cmitest._runtime.vector import LANES, gap, largest, load, splat
from cmitest.adapters import causal_learn, dowhy, pgmpy, sklearn, tigramite


def interfaces(df, x, y, z):
    """For each way in, a function from n_jobs to a call whose cache is empty. Each draws 100 shuffles."""
    from causallearn.utils.cit import CIT
    from tigramite.data_processing import DataFrame

    data, given = df.to_numpy(), list(range(2, 2 + len(z)))
    frame = DataFrame(data)
    causal_learn.register()

    def for_tigramite(**options):
        test = tigramite.CMIknn(**options)
        test.set_dataframe(frame)
        return test

    return {
        "DataFrame": (CMITest, lambda test: test.test(df, x, y, z)),
        "tigramite": (for_tigramite, lambda test: test.run_test([(0, 0)], [(1, 0)], [(i, 0) for i in given])),
        "causal-learn": (lambda **options: CIT(data, "cmitest", **options), lambda test: test(0, 1, given)),
        "pgmpy": (lambda **options: pgmpy.ci_test(df, **options), lambda test: test(x[0], y[0], z)),
        "DoWhy": (dowhy.independence_test, lambda test: test(data[:, 0], data[:, 1], data[:, 2:])),
        "scikit-learn": (sklearn.score_func, lambda test: test(data[:, :1], data[:, 1])),
    }


def clock_kernels(spent):
    """Make every kernel that Python calls add its time to a list."""

    def clocked(function):
        def call(*args):
            start = time.perf_counter()
            result = function(*args)
            spent.append(time.perf_counter() - start)
            return result

        return call

    for name, module in list(sys.modules.items()):
        for key, value in list(vars(module).items()) if name.startswith("cmitest") else ():
            if isinstance(value, Dispatcher) and value.targetoptions.get("nogil") and value.signatures:
                setattr(module, key, clocked(value))


def tiny():
    shapes = {(n, dz): interfaces(*table(n, dz)) for n, dz in [(100, 0), (100, 5), (300, 1), (300, 5)]}
    options, spent = {"n_shuffle": 100, "stop_after": None}, []
    for ways in shapes.values():
        for make, ask in ways.values():
            ask(make(**options))
    clock_kernels(spent)

    def cell(make, ask):
        def timed(n_jobs):
            test = make(n_jobs=n_jobs, random_seed=0, **options)
            spent.clear()
            return once(lambda: ask(test)), sum(spent)

        (alone, inside), (shared, _) = np.median([(timed(1), timed(-1)) for _ in range(300)], axis=0)
        return f"{1e3 * (alone - inside):.2f} of {1e3 * alone:.2f}; {shared / alone:.2f}"

    print("Milliseconds outside the kernels, of the whole call at n_jobs=1; and n_jobs=-1 as a multiple of that.")
    names = next(iter(shapes.values()))
    rows = ([name, *(cell(*ways[name]) for ways in shapes.values())] for name in names)
    show(["through", *(f"{n} rows, Z of {dz}" for n, dz in shapes)], rows)


@kernel
def _bare_loop(values, repeats):
    """Nothing but operations on registers, in chains enough to keep every unit busy: 24 for each repeat."""
    a, b, c, d, e, f = (
        load(values, 0),
        load(values, 1),
        load(values, 2),
        load(values, 3),
        load(values, 4),
        load(values, 5),
    )
    for _ in range(repeats):
        a, b, c, d, e, f = gap(a, 3), gap(b, 3), gap(c, 3), gap(d, 3), gap(e, 3), gap(f, 3)
    return largest(a + b + c + d + e + f)


_bin = lanes._bin
BIN_OPERATIONS = 22  # for each candidate, with AVX-512: 12 on its distance, 1 to spread it, 3 to narrow, 6 to transpose


@kernel
def _real_loop(xs, near, places, size, scratch, repeats):
    for repeat in range(repeats):
        _bin(xs, near, places, size, repeat % size, splat(repeat, near), repeat % 2, np.int64(8), scratch)


def inner_loop():
    """The loop that turns distances into keys takes half of a large test."""
    rng, sizes, work = np.random.default_rng(0), (500, 2000, 5000), 5_000_000

    def real(size):
        space = make_space(rng.integers(2 * size, size=(1, 2 * size), dtype=np.int16), 1)
        xs = aligned((2 * size, 1, LANES), np.int16)
        xs[:] = rng.integers(2 * size, size=xs.shape)
        places = np.sort(rng.choice(2 * size, size + LANES, replace=False)).astype(np.int32)
        return partial(_real_loop, xs, space.points[0], places, size, lanes.make_scratch(space), work // size)

    bare, *times = race(partial(_bare_loop, np.arange(2 * LANES, dtype=np.int16), work), *map(real, sizes))
    print(f"\nThe bare loop makes {24 * work / bare / 1e9:.1f} vector operations a nanosecond on one core.")
    show(["candidates", "share of that rate"], zip(sizes, BIN_OPERATIONS / 24 * bare / np.array(times), strict=True))


if __name__ == "__main__":
    inner_loop()
    tiny()
