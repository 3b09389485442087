"""Many questions at once, here and on a cluster."""

import os
import signal
import threading
import time
from itertools import combinations

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from scipy.stats import false_discovery_control

from cmitest import CMITest
from cmitest._api import many
from cmitest._core import model
from cmitest._data import sample
from cmitest._runtime.workers import find_workers

QUESTIONS = [(x, y, set("xyzwu") - {x, y}) for x, y in combinations("xyzwu", 2)] + [({"x", "w"}, ["y"])]


@pytest.mark.parametrize("small", [0, many.FEW_ROWS])
def test_rows_equal_single_tests(df, small, monkeypatch):
    monkeypatch.setattr(many, "FEW_ROWS", small)
    table = CMITest(random_seed=3).test_many(df, iter(QUESTIONS))
    assert list(table) == [
        "x",
        "y",
        "z",
        "statistic",
        "pvalue",
        "pvalue_adjusted",
        "n_samples",
        "score",
        "shuffle",
        "reason",
    ]
    assert list(zip(table.statistic, table.pvalue, strict=True)) == [
        CMITest(random_seed=3).test(df, *q) for q in QUESTIONS
    ]
    assert table.pvalue_adjusted.tolist() == false_discovery_control(table.pvalue).tolist()
    assert table.iloc[-1, :3].tolist() == [("w", "x"), ("y",), ()]


def test_a_failed_question_spares_the_rest(df):
    questions = [("x", "gone"), ("x", "w"), ("x", "nowhere"), ("x", "x")]
    table = CMITest(nan_policy="omit").test_many(df.assign(gone=np.nan), questions)
    assert table.reason.isna().tolist() == table.pvalue_adjusted.notna().tolist() == [False, True, False, False]
    assert "0 usable rows once those missing 'gone'" in table.reason[0]
    assert table.n_samples.tolist() == [0, 200, 0, 0]


@pytest.mark.parametrize("step", ["_data.table.read_field", "_core.model.fit_on_z"])
def test_a_bug_is_not_passed_off_as_a_reason(df, monkeypatch, step):
    def bug(*_):
        raise ValueError("a bug")

    monkeypatch.setattr(f"cmitest.{step}", bug)
    with pytest.raises(ValueError, match="a bug"):
        CMITest().test_many(df, QUESTIONS)


def test_no_questions_and_malformed_ones(df):
    assert CMITest().test_many(df, []).shape == (0, 10)
    with pytest.raises(ValueError, match=r"must be \(x, y\) or \(x, y, z\)"):
        CMITest().test_many(df, ["xy"])


def test_work_is_shared(df, monkeypatch):
    calls = []
    for module, name in [(sample, "make_column"), (model, "fit_on_z")]:
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, f=original: calls.append(f.__name__) or f(*args))
    CMITest().test_many(df, QUESTIONS * 2)
    assert (calls.count("make_column"), calls.count("fit_on_z")) == (5, len(QUESTIONS))


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def test_on_a_cluster(client, df, rng):
    large = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("xyz"))
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        table = CMITest(random_seed=0).test_many(df, QUESTIONS)
    pd.testing.assert_frame_equal(table, CMITest(random_seed=0).test_many(df, QUESTIONS), rtol=1e-6, atol=0)
    keys = [str(task["key"]) for task in stream.data]
    assert sum(key.startswith("open") for key in keys) == 1  # the table
    assert sum("rows" in key for key in keys) > 2

    for options in {"n_shuffle": 500}, {"n_shuffle": 5000, "stop_after": 60}:
        with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
            spread = CMITest(random_seed=0, shuffle="local", **options).test(large, *"xyz")
        assert sum("statistics" in str(task["key"]) for task in stream.data) > 1
        local = CMITest(random_seed=0, shuffle="local", **options).test(large, *"xyz")
        assert (spread, spread.null_distribution.tolist()) == (local, local.null_distribution.tolist())

    for options in {}, {"shuffle": "blocks"}, {"groups": np.arange(2000) % 1000}:
        with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
            alone = CMITest(random_seed=0, **options).test(large, *"xyz")
        assert not [task for task in stream.data if "statistics" in str(task["key"])]  # too quick to be worth sending
        assert alone == CMITest(random_seed=0, **options).test(large, *"xyz")


def test_all_cores_means_one_in_a_worker(client):
    assert client.submit(find_workers, -1).result().threads == 1
    assert find_workers(-1).threads == joblib.cpu_count()


def test_a_worker_is_killed_midway(client, df):
    options, killed = {"random_seed": 0, "n_shuffle": 20_000, "shuffle": "local"}, []

    def kill_the_holder_of_the_table():
        for _ in range(6000):
            holders = [who for key, who in client.who_has().items() if str(key).startswith("open") and who]
            if holders:
                killed.append(client.run(os.getpid, workers=holders[0][:1]).popitem()[1])
                return os.kill(killed[0], signal.SIGKILL)
            time.sleep(0.01)

    killer = threading.Thread(target=kill_the_holder_of_the_table)
    killer.start()
    with joblib.parallel_config(backend="dask"):
        table = CMITest(**options).test_many(df, QUESTIONS)
    assert killed
    killer.join()
    pd.testing.assert_frame_equal(table, CMITest(**options).test_many(df, QUESTIONS), check_exact=True)
