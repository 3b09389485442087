"""Timings through the public calls. Run `python -m benchmarks.speed [SECTION...]` on a quiet machine."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

import cmitest
from benchmarks import models
from benchmarks.dependent_rows import autoregress
from benchmarks.timing import both, geometric_mean, once, ours, race, show, table, tigramite_seconds

GRID = [
    (250, 1, 0.2),
    (1000, 0, 0.2),
    (1000, 1, 0.2),
    (1000, 3, 0.2),
    (1000, 8, 0.2),
    (4000, 1, 0.2),
    (4000, 3, 0.2),
    (10000, 1, 0.2),
    (10000, 3, 0.2),
    (10000, 2, 10),
]


def grid():
    """Against tigramite."""
    ratios = []

    def rows():
        for n, dz, k in GRID:
            questions = both(n, dz)
            local, default = np.divide(race(*(ours(*questions, k=k, shuffle=s) for s in ("local", "auto"))), 2)
            peer = np.mean([tigramite_seconds(question, k, budget=1) for question in questions])
            ratios.append((peer / local, peer / default))
            yield n, dz, k, peer, 1e3 * local, peer / local, 1e3 * default, peer / default
        local, default = map(geometric_mean, np.transpose(ratios))
        yield "geometric mean", "", "", "", "", local, "", default

    show(["rows", "Z", "k", "tigramite, s", "local, ms", "ratio", "default, ms", "ratio"], rows())


def paths():
    """Other kinds of data, as multiples of the plain default's time."""

    def row(n):
        plain, rng = both(n, 3), np.random.default_rng(0)

        def changed(**columns):
            return [(df.assign(**columns), *roles) for df, *roles in plain]

        mixed = changed(x0=lambda d: pd.cut(d.x0, 4, labels=list("abcd"), ordered=False), z0=lambda d: d.z0 > 0)
        calls = [
            ours(*plain, shuffle="guided"),
            ours(*[(pd.DataFrame(autoregress(df.to_numpy()), columns=df.columns), *roles) for df, *roles in plain]),
            ours(*plain, groups=rng.integers(n // 10, size=n)),
            ours(*changed(x0=lambda d: d.x0 > 0)),
            ours(*mixed),
            ours(*both(n, 20)),
            ours(*changed(x0=lambda d: d.x0 + d.z0 * d.z1, y0=lambda d: d.y0 + np.sin(2 * d.z0))),
            ours(*plain, transform="standardize"),
        ]
        for call in calls if n < 1000 else ():
            call()  # compiles
        base, *rest = race(ours(*plain), *calls)
        return n, 500 * base, *(other / base for other in rest)

    kinds = ['"guided"', "series", "groups", "binary X", "categories", "Z of 20", "curved", '"standardize"']
    show(["rows", "plain, ms", *kinds], map(row, (300, 1000, 4000, 20_000)))


def discrete():
    """X and Y cut into levels, as a multiple of the time that they take as numbers."""

    def row(n, dz, levels):
        plain = both(n, dz)
        cut = [
            (df.assign(**{c: pd.qcut(df[c], levels).astype(str) for c in ("x0", "y0")}), *rest) for df, *rest in plain
        ]
        numbers, categories = race(ours(*plain), ours(*cut), budget=2)
        return n, dz, levels, 500 * numbers, categories / numbers

    show(["rows", "Z", "levels", "numbers, ms", "categories"], [row(50_000, 5, 2), row(20_000, 3, 30)])


def batches():
    """Many tests in one call, on one thread and on two."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=3000)

    def row(name, n, width, run):
        values = rng.normal(size=(n, width))
        values[:, 1::2] += values[:, ::2] / 2
        df = pd.DataFrame(values)
        run(df.iloc[:, :21], progress=False)  # compiles
        one, two = race(*(partial(run, df, n_jobs=jobs, progress=False) for jobs in (1, 2)))
        return name, n, one, two, one / two

    def pairs(df, **options):
        return cmitest.CMITest(**options).test_many(df, list(combinations(df.columns, 2))[:2000])

    def blanket(df, **options):
        return cmitest.markov_blanket(
            df.assign(y=df[0] + df[10] ** 2 + np.tanh(df[20]) + noise[: len(df)]), "y", **options
        )

    def dag(df, **options):
        return cmitest.check_dag(df, [(column - 1, column) for column in df.columns[1:]], **options)

    jobs = [("2000 pairs", 64, pairs), ("a blanket among 100", 100, blanket), ("a graph of 30 nodes", 30, dag)]
    jobs.append(("learning a graph of 100", 100, cmitest.learn_graph))
    shapes = [(name, n, width, run) for name, width, run in jobs for n in (1000, 3000)]
    show(["call", "rows", "1 thread, s", "2 threads, s", "gain"], (row(*shape) for shape in shapes))


def estimate():
    """`cmi` at k = 5 against ennemi."""
    from ennemi import estimate_mi

    def row(n, dz):
        df, *roles = table(n, dz)
        x, y, z = (df[role].to_numpy() if role else None for role in roles)
        mine, theirs = race(lambda: cmitest.cmi(x, y, z, k=5), lambda: estimate_mi(y[:, 0], x[:, 0], k=5, cond=z))
        return n, dz, 1e3 * theirs, 1e3 * mine, theirs / mine

    cmitest.cmi(*np.random.default_rng(0).normal(size=(2, 40_000)))
    shapes = [(n, dz) for n in (1000, 10_000, 100_000, 1_000_000) for dz in (0, 1, 3)]
    show(["rows", "Z", "ennemi, ms", "cmi, ms", "ratio"], (row(*shape) for shape in shapes))


def rcit():
    """A default test against causal-learn's quickest one, on straight and on curved data."""
    from causallearn.utils.cit import CIT

    def row(name, n):
        sets = [(models.ORDINARY | models.HARD)[name](n, i % 2 / 2, np.random.default_rng(i)) for i in range(6)]
        tables = [np.c_[data] for data in sets]
        theirs = race(lambda: [CIT(data, "rcit")(0, 1, range(2, data.shape[1])) for data in tables])[0]
        time.sleep(0.5)  # BLAS threads keep spinning for a while after RCIT
        mine = race(lambda: [cmitest.cmi_test(*data) for data in sets])[0]
        return name, n, 1e3 * theirs / len(sets), 1e3 * mine / len(sets), theirs / mine

    shapes = [(name, n) for name in ("linear_3", "quadratic", "kinked") for n in (200, 400, 1000, 5000, 20_000)]
    show(["model", "rows", "RCIT, ms", "cmitest, ms", "ratio"], (row(*shape) for shape in shapes))


def random_shapes():
    """Shapes drawn afresh. tigramite runs on the same numbers."""
    rng = np.random.default_rng()

    def row():
        n, n_shuffle = (
            int(np.exp(rng.uniform(np.log(100), np.log(12_000)))),
            int(rng.choice([19, 64, 100, 300, 1000])),
        )
        dx, dy, dz = rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2]), rng.choice([0, 1, 2, 4, 7, 20])
        k, transform = [3, 20, 0.05, 0.2, 0.5][rng.integers(5)], rng.choice(["rank", "standardize"])
        df, *roles = table(n, dz, dx, dy, rng)
        kind = rng.choice(["normal", "heavy tails", "rounded", "zero-inflated", "categories"])
        df = {
            "normal": df,
            "heavy tails": df**3,
            "rounded": df.round(),
            "zero-inflated": df.clip(lower=0),
            "categories": df.assign(**{name: df[name].round() for name in df.columns[::3]}),
        }[kind]
        categorical = list(df.columns[::3]) if kind == "categories" else None
        options = {"k": k, "n_shuffle": n_shuffle, "transform": transform, "categorical": categorical}
        mine = race(ours((df, *roles), **options), budget=0.2)[0]
        ratio = tigramite_seconds((df, *roles), k, n_shuffle, budget=0.5) / mine
        return n, f"{dx}, {dy}, {dz}", k, n_shuffle, transform, kind, 1e3 * mine, ratio

    header = ["rows", "X, Y, Z", "k", "shuffles", "transform", "values", "ms", "ratio to tigramite"]
    show(header, (row() for _ in range(20)))


def _child(code, **environment):
    """What a new process prints, as numbers."""
    setup = "from benchmarks.timing import *\n"
    done = subprocess.run(
        [sys.executable, "-c", setup + code], env=os.environ | environment, capture_output=True, check=True
    )
    return [float(word) for word in done.stdout.split()]


def start_up():
    """A whole new process that answers a 1000-row test."""
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (once(lambda: _child("ours(table(1000, 3))()", NUMBA_CACHE_DIR=cache)) for _ in range(4))
    warm = np.median(warm)
    print(f"\nA new process answers in {warm:.2f} s. The very first compiles for {cold - warm:.1f} s more.")


def avx2():
    """The same tests with the compiler limited to AVX2."""
    code = f"print(*(race(ours(table(n, dz), k=k))[0] for n, dz, k in {GRID}))"
    limited = _child(code, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+bmi,+bmi2,+popcnt,+lzcnt")
    ratios = np.divide(limited, _child(code))
    print(f"\nAVX2 takes {ratios.min():.2f} to {ratios.max():.2f} times as long on the grid.")


def large():
    """Time and peak memory of a whole process, with three columns in Z."""
    code = (
        "import resource; ours(table(33_000, 3), k={1})()\n"
        "print(once(ours(table({0}, 3, linked=True), k={1})), resource.getrusage(0).ru_maxrss / 1024)"
    )

    def row(n, k):
        seconds, memory = _child(code.format(n, k))
        ratio = once(ours(table(n, 3), shuffle="local")) / seconds if n < 100_000 else ""  # beyond, it takes minutes
        return n, k, seconds, memory, ratio

    shapes = (40_000, 0.2), (200_000, 0.2), (100_000, 20), (1_000_000, 20)
    ours(table(33_000, 3), k=5, shuffle="local")()
    show(["rows", "k", "seconds", "peak MB", 'times as fast as "local"'], (row(*shape) for shape in shapes))


def interrupt():
    """How long Ctrl-C waits, at several moments of a test on 1,000,000 rows."""
    call, waits = ours(table(1_000_000, 3), k=20), []
    ours(table(33_000, 3), k=20)()
    for delay in (0.1, 0.5, 1, 1.5, 2, 3, 4):
        start = time.perf_counter()
        timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        try:
            call()
            timer.cancel()
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - start - delay)
    print(f"\nCtrl-C took at most {max(waits):.2f} s.")


SECTIONS = [grid, paths, discrete, batches, estimate, rcit, random_shapes, start_up, avx2, large, interrupt]

if __name__ == "__main__":
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n## {section.__name__}: {section.__doc__}")
            section()
