"""Threads, processes, caches and progress."""

import copy
import io
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd
import pytest

import cmitest
from cmitest import CMITest, cmi_test
from cmitest._knn.batch import Engine
from cmitest._runtime import progress, threads
from cmitest._runtime.cache import BUDGET, Cache
from cmitest._runtime.jit import source_checksum
from cmitest._runtime.workers import find_workers
from tests.processes import run


@pytest.fixture
def large(rng):
    return pd.DataFrame(rng.normal(size=(1500, 3)) ** 2 + rng.normal(size=(1500, 1)), columns=list("xyz")).round(2)


def whole(tester, df):
    result = tester.test(df, {"x"}, {"y"}, {"z"})
    return (*result, *result.null_distribution)


def test_result_and_attributes(df):
    tester = CMITest(0.1, "rank", 1, 5, 50, 7)
    statistic, pvalue = result = tester.test(df, {"x"}, {"y"}, {"z"})
    assert (result.statistic, result.pvalue) == (tester.stat_, tester.pvalue_) == (statistic, pvalue)
    assert tester.null_dist_.shape == (50,)
    assert (
        repr(result)
        == f"CMIResult(statistic={statistic:.4g}, pvalue={pvalue:.4g}, n_samples=200, k=20, shuffle='guided')"
    )
    assert repr(tester) == "CMITest(k=0.1, n_jobs=1, n_shuffle=50, random_seed=7)"
    restored = pickle.loads(pickle.dumps(result))
    assert (restored, restored.k, restored.null_distribution.tolist()) == (result, 20, tester.null_dist_.tolist())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shuffle": "local"},
        {"shuffle": "blocks"},
        {"groups": [*range(100)] * 15},
        {"transform": "standardize"},
        {"stop_after": 30},
    ],
)
def test_threads_change_nothing(large, options):
    assert len({whole(CMITest(n_jobs=n_jobs, random_seed=0, **options), large) for n_jobs in (1, 2, -1, 5, None)}) == 1


def test_no_seed_draws_afresh(df):
    tester = CMITest()
    assert whole(tester, df) != whole(tester, df)


def test_shared_copied_and_forked(large):
    tester = CMITest(random_seed=0, n_jobs=2)
    frames = [large.iloc[i:] for i in range(4)]
    expected = [whole(CMITest(random_seed=0), frame) for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda frame: whole(tester, frame), frames * 2)) == expected * 2
    assert whole(copy.deepcopy(tester), large) == whole(pickle.loads(pickle.dumps(tester)), large) == expected[0]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(whole, (tester, large)).get(60) == expected[0]


def test_the_cache_follows_the_data_and_the_options(df, monkeypatch):
    tester = CMITest(random_seed=0)
    first = tester.test(df, "x", "y", "z")
    with monkeypatch.context() as patch:
        patch.setattr("cmitest._core.model.fit_on_z", None)
        assert tester.test(df.copy(), "x", "y", "z") == first
    df.loc[:100, "y"] = df.x
    assert whole(tester, df) == whole(CMITest(random_seed=0), df)
    assert tester.stat_ > first.statistic
    tester.k = 7
    assert tester.test(df, "x", "y", "z").k == 7


def test_the_cache_is_bounded():
    cache, computed = Cache(), []
    for key in [1, 2, 1, 3, 1, 2]:
        cache.get(key, lambda key=key: computed.append(key) or key, BUDGET // 3 + 1)
    assert computed == [1, 2, 3, 2]


def test_n_jobs_is_read_as_joblib_reads_it():
    assert [find_workers(n).threads for n in (3, None, -1, -2)] == [
        joblib.effective_n_jobs(n) for n in (3, None, -1, -2)
    ]
    with joblib.parallel_config(n_jobs=3):
        assert find_workers(None).threads == 3
    inside = joblib.Parallel(2, backend="threading")(joblib.delayed(find_workers)(-1) for _ in range(2))
    assert [workers.threads for workers in inside] == [1, 1]


def test_joblib_may_drop_its_undocumented_call(monkeypatch):
    monkeypatch.setattr(joblib, "parallel", None)
    assert find_workers(-1) == (joblib.cpu_count(), None)
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert find_workers(None) == (3, None)


def test_the_version_is_the_installed_one():
    assert cmitest.__version__ == version("cmitest")


def test_the_checksum_follows_kernels_wherever_they_move(tmp_path):
    package = shutil.copytree(
        Path(cmitest.__file__).parent, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "_knn").rename(package / "renamed")
    for path in package.rglob("*.py"):
        before = source_checksum(package)
        path.write_bytes(path.read_bytes() + b"#")
        plain = path.parent == package or path.relative_to(package).parts[0] in ("_api", "_core", "adapters", "cli")
        assert (source_checksum(package) == before) == plain, path


def test_a_tiny_test_starts_no_thread(df, monkeypatch):
    monkeypatch.setattr(threads, "_pool", None)
    assert CMITest(n_jobs=-1).test(df[:100], "x", "y", "z").n_samples == 100


def test_memory_is_linear_in_the_rows_and_flat_in_the_shuffles(rng):
    def peak(n, n_shuffle):
        data = rng.normal(size=(3, n))
        tracemalloc.start()
        cmi_test(*data, n_shuffle=n_shuffle)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(200, 1)  # loads the kernels
    assert peak(2500, 5000) < 1.3 * peak(2500, 1000)  # both fill the largest batch
    assert peak(10_000, 127) < 5 * peak(2500, 127)


@pytest.fixture
def interruptible():
    """A background job starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_the_work_and_spares_the_tester(df, rng, monkeypatch, interruptible):
    tester, finished = CMITest(random_seed=0, n_jobs=2), []
    expected = whole(CMITest(random_seed=0), df)
    statistics = Engine.statistics

    def interrupted(*args):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        finished.append(statistics(*args))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Engine, "statistics", interrupted)
        tester.shuffle = "local"
        whole(tester, pd.DataFrame(rng.normal(size=(30_000, 3)), columns=list("xyz")))
    assert not finished
    tester.shuffle = "auto"
    assert whole(tester, df) == expected


@pytest.mark.parametrize(
    ("terminal", "delay", "show", "shown"),
    [
        (True, 0, None, True),
        (True, 60, None, False),
        (False, 0, None, False),
        (False, 60, True, True),
        (True, 0, False, False),
    ],
)
def test_progress(df, monkeypatch, terminal, delay, show, shown):
    for unit, call in [("steps", lambda t: whole(t, df)), ("tests", lambda t: t.test_many(df, [("x", "y")] * 3))]:
        stream = io.StringIO()
        stream.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(progress, "DELAY", delay)
        call(CMITest(progress=show))
        assert unit in stream.getvalue() if shown else not stream.getvalue()


LATE = """
import atexit, threading, numpy as np, pandas as pd, cmitest
df = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 3)), columns=list("xyz"))

def work():
    tester = cmitest.CMITest(random_seed=0, n_jobs=2, progress=True)
    print(*tester.test(df, "x", "y", "z"), *tester.test_many(df, [("x", "y"), ("x", "z")]).pvalue)

threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()
atexit.register(work)
"""


def test_tests_run_after_the_main_script_has_ended():
    assert run(["-c", LATE]).splitlines() == run(["-c", LATE + "work()"]).splitlines()[:1] * 2


def test_an_install_with_no_writable_folder(tmp_path):
    # Files stand where the cache folders would go, which stops even root.
    package = shutil.copytree(
        Path(cmitest.__file__).parent, tmp_path / "cmitest", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__"))
    code = "import cmitest; print(cmitest.__file__, cmitest.cmi(range(99), range(99)) > 1)"
    assert run(["-c", code], PYTHONPATH=str(tmp_path), **blocked).split() == [str(package / "__init__.py"), "True"]
