"""Timings through the public calls. Run `python -m benchmarks.speed [SECTION...]` on a quiet machine."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
import pandas as pd

import cmitest
from benchmarks import models
from benchmarks.timing import geometric_mean, once, ours, race, show, table, tigramite_seconds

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
    """Against tigramite, and two threads against one."""
    ratios = []

    def rows():
        for n, dz, k in GRID:
            question = table(n, dz)
            calls = [ours(question, k=k, shuffle=s, n_jobs=jobs) for s in ("local", "guided") for jobs in (-1, 1)]
            local, local_alone, default, default_alone = race(*calls)
            peer = tigramite_seconds(question, k)
            ratios.append((peer / local, peer / default))
            yield (
                n,
                dz,
                k,
                peer,
                1e3 * local,
                peer / local,
                1e3 * default,
                peer / default,
                local_alone / local,
                default_alone / default,
            )
        local, default = map(geometric_mean, np.transpose(ratios))
        yield "geometric mean", "", "", "", "", local, "", default, "", ""

    times = ["tigramite, s", "local, ms", "ratio", "default, ms", "ratio"]
    show(["rows", "Z", "k", *times, "2 threads, local", "2 threads, default"], rows())


def paths():
    """Other kinds of data against the plain rank path, for each pair of rows."""

    def rows():
        for n in (300, 1000, 4000, 10000):
            plain = table(n, 3)
            df = plain[0].assign(
                x0=lambda d: pd.cut(d.x0, 4, labels=list("abcd"), ordered=False), z0=lambda d: d.z0 > 0
            )
            curved = plain[0].assign(x0=lambda d: d.x0 + d.z0 * d.z1, y0=lambda d: d.y0 + np.sin(2 * d.z0))
            others = [ours(plain, transform="standardize"), ours(table(n, 3, dx=3))]
            base, *rest = race(ours(plain), *others, ours((df, *plain[1:])), ours((curved, *plain[1:])))
            yield n, 1e3 * base, *(other / base for other in rest)

    show(["rows", "plain, ms", "standardize", "X of 3 columns", "mixed types", "curved in Z"], rows())
    small, large = race(ours(table(10_000, 3)), ours(table(40_000, 3)))
    print(f"\n40,000 rows take {large:.1f} s: {large / small / 16:.2f} times as long for each pair as 10,000.")


def small_k():
    """A default test at k = 10."""
    sizes = [10_000, 50_000, 200_000]

    def rows():
        for dz in (0, 1, 2, 5):
            seconds = [race(ours(table(n, dz), k=10))[0] for n in sizes]
            yield dz, *seconds, np.polyfit(np.log(sizes), np.log(seconds), 1)[0]

    show(["Z", *(f"{n:,} rows, s" for n in sizes), "exponent"], rows())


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
        x, y, z = (models.ORDINARY | models.HARD)[name](n, 0, np.random.default_rng(0))
        data = np.c_[x, y, z]
        theirs = race(lambda: CIT(data, "rcit")(0, 1, range(2, data.shape[1])))[0]
        time.sleep(0.5)  # BLAS threads keep spinning for a while after RCIT
        mine = race(lambda: cmitest.cmi_test(x, y, z))[0]
        return name, n, 1e3 * theirs, 1e3 * mine, theirs / mine

    shapes = [(name, n) for name in ("linear_3", "quadratic", "kinked") for n in (400, 1000)]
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
    """Time and peak memory of a whole process, at the default options."""
    code = "import resource; print(once(ours(table({}, 3))), resource.getrusage(0).ru_maxrss / 1024)"
    _child("ours(table(33_000, 3), k=5)()")
    show(["rows", "seconds", "peak MB"], ((n, *_child(code.format(n))) for n in (50_000, 100_000)))


def interrupt():
    """How long Ctrl-C waits, at several moments of a test on 100,000 rows."""
    call, waits = ours(table(100_000, 3)), []
    for delay in (0.05, 0.1, 0.2, 0.4, 0.8, 1.6):
        start = time.perf_counter()
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            call()
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - start - delay)
    print(f"\nCtrl-C took at most {max(waits):.2f} s.")


SECTIONS = [grid, paths, small_k, estimate, rcit, random_shapes, start_up, avx2, large, interrupt]

if __name__ == "__main__":
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n## {section.__name__}: {section.__doc__}")
            section()
