"""Where the time goes. Run `python -m benchmarks.overhead` on a quiet machine."""

import sys
import time

import numpy as np
from numba.core.dispatcher import Dispatcher

from benchmarks.timing import once, race, show, table
from cmitest import CMITest
from cmitest.adapters import causal_learn, dowhy, pgmpy, sklearn, tigramite
from cmitest.engine import lanes
from cmitest.engine.jit import kernel
from cmitest.engine.space import aligned
from cmitest.engine.vector import LANES, largest, load, splat, tally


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
def _bare_loop(keys, repeats):
    """Nothing but the load, compare and add of the inner loop, on one array that stays in the nearest cache."""
    a = b = c = d = splat(0, keys)
    for repeat in range(repeats):
        trial = splat(repeat, keys)
        for i in range(0, len(keys), 4 * LANES):
            a, b = tally(a, load(keys, i) < trial), tally(b, load(keys, i + LANES) < trial)
            c, d = tally(c, load(keys, i + 2 * LANES) < trial), tally(d, load(keys, i + 3 * LANES) < trial)
    return largest(a + b + c + d)


_bisect = lanes._bisect


@kernel
def _real_loop(keys, size, repeats):
    found = 0
    for repeat in range(repeats):
        found += largest(_bisect(keys, size, splat(repeat, np.int32), np.int64(8))[1])
    return found


def inner_loop():
    keys = aligned((6004, LANES), np.int8)
    keys[:] = np.random.default_rng(0).integers(-128, 128, keys.shape)
    sizes, vectors = (500, 2000, 6000), 48_000_000
    calls = [lambda size=size: _real_loop(keys, size, vectors // (8 * size)) for size in sizes]
    bare, *real = race(lambda: _bare_loop(keys[:500].ravel(), vectors // 500), *calls)
    print(f"\nThe bare loop makes {LANES * vectors / bare / 1e9:.0f} comparisons a nanosecond on one core.")
    show(["candidates", "share of that rate"], zip(sizes, bare / np.array(real), strict=True))


if __name__ == "__main__":
    inner_loop()
    tiny()
