"""One contract for all adapters."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from causallearn.utils.cit import CIT
from tigramite.data_processing import DataFrame

from cmitest import CMITest, InputError, RowOrderWarning
from cmitest._core import procedure
from cmitest.adapters import causal_learn, dowhy, pgmpy, sklearn, tigramite

X, Y, Z, W, U = range(5)


class Host(NamedTuple):
    make: Any  # (df, **options) -> adapter
    ask: Any  # (adapter, df, x, y, z) -> p-value, with columns as numbers
    at_level: Any = None  # (df, level, **options) -> the p-value of a strong dependence


def _tigramite(df, **options):
    test = tigramite.CMIknn(**options)
    test.set_dataframe(DataFrame(df.to_numpy()))
    return test


def _pgmpy_at_level(df, level, **options):
    test = pgmpy.ci_test(df, **options)
    assert test("x", "w", [], significance_level=level) is False
    return test.p_value_


HOSTS = {
    "tigramite": Host(
        _tigramite,
        lambda test, df, x, y, z: test.run_test([(x, 0)], [(y, 0)], [(i, 0) for i in z])[1],
        lambda df, level, **options: _tigramite(df, **options).run_test([(X, 0)], [(W, 0)], alpha_or_thres=level)[1],
    ),
    "causal-learn": Host(
        lambda df, **options: CIT(df.to_numpy(), causal_learn.register(**options)),
        lambda test, df, x, y, z: test(x, y, z),
        lambda df, level, **options: CIT(df.to_numpy(), causal_learn.register(alpha=level, **options))(X, W),
    ),
    "pgmpy": Host(
        pgmpy.ci_test,
        lambda test, df, x, y, z: test.run_test(df.columns[x], df.columns[y], df.columns[z])[1],
        _pgmpy_at_level,
    ),
    "dowhy": Host(
        lambda df, **options: dowhy.independence_test(**options),
        lambda test, df, x, y, z: test(*(df.to_numpy()[:, role] for role in (x, y, z))),
        lambda df, level, **options: dowhy.independence_test(alpha=level, **options)(df.x, df.w),
    ),
    "sklearn": Host(
        lambda df, **options: sklearn.score_func(**options),
        lambda test, df, x, y, z: test(df.iloc[:, [x]], df.iloc[:, y])[1][0],
        lambda df, level, **options: sklearn.score_func(alpha=level, **options)(df[["x"]], df.w)[1][0],
    ),
    "dodiscover": Host(
        lambda df, **options: CMITest(**{"random_seed": 0, **options}),
        lambda test, df, x, y, z: test.test(df, {df.columns[x]}, {df.columns[y]}, set(df.columns[z]))[1],
    ),
}
every_host = pytest.mark.parametrize("host", HOSTS.values(), ids=HOSTS)
adapters = pytest.mark.parametrize("host", list(HOSTS.values())[:-1], ids=list(HOSTS)[:-1])


@pytest.fixture
def sorted_table(rng):
    """Its first column is a key that it is sorted by, or a series of few steps. The others follow a finer one."""
    stage = np.arange(180) // 20
    return pd.DataFrame({"a": stage // 3} | {name: 4 * stage + rng.normal(size=180) for name in "bcde"})


@pytest.fixture
def fits(monkeypatch):
    made, fit = [], procedure.default_test
    monkeypatch.setattr(procedure, "default_test", lambda *args: made.append(args) or fit(*args))
    return made


@every_host
def test_finds_dependence_at_the_levels_hosts_use(host, df):
    test = host.make(df, random_seed=0)
    assert host.ask(test, df, X, W, [Z]) < 1e-6
    assert host.ask(test, df, X, U, [Z]) > 0.002


@every_host
def test_a_repeat_comes_from_the_cache(host, df, fits):
    test = host.make(df)
    assert host.ask(test, df, X, Y, [Z, U]) == host.ask(test, df, X, Y, [U, Z])
    assert len(fits) == 1


@adapters
def test_a_mirror_image_comes_from_the_cache_and_order_does_not_matter(host, df, fits):
    test = host.make(df, random_seed=0)
    first = host.ask(test, df, X, U, [Z])
    assert host.ask(test, df, U, X, [Z]) == first
    assert len(fits) == 1
    assert host.ask(host.make(df, random_seed=0), df, U, X, [Z]) == first


@every_host
def test_threads_pickles_and_copies(host, df):
    test, pairs = host.make(df), [(X, Y), (X, U), (Y, U), (W, U), (Y, W)] * 2
    copies = [copy.deepcopy(test), pickle.loads(pickle.dumps(test))]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda pair: host.ask(test, df, *pair, [Z]), pairs))
    for other in copies:
        assert [host.ask(other, df, *pair, [Z]) for pair in pairs] == together


@every_host
def test_options_reach_the_test(host, df):
    assert host.ask(host.make(df, shuffle="local", n_shuffle=49), df, X, W, [Z]) == 1 / 50
    with pytest.raises(InputError, match="transform must be"):
        host.ask(host.make(df, transform="rnak"), df, X, W, [Z])


@every_host
def test_the_default_is_that_of_cmitest_with_early_stopping(host, df):
    options = {"random_seed": 0, "stop_after": 20, "shuffle": "blocks" if host is HOSTS["tigramite"] else "auto"}
    z = [] if host is HOSTS["sklearn"] else [Z]
    test = host.make(df, **options) if host is HOSTS["dodiscover"] else host.make(df, random_seed=0)
    for y in (W, U):
        assert host.ask(test, df, X, y, z) == CMITest(**options).test(df, "x", df.columns[y], df.columns[z]).pvalue


@adapters
def test_a_level_does_not_bear_on_the_default(host, df):
    assert host.at_level(df, 1e-9, random_seed=0, n_shuffle=20) == host.at_level(df, 0.05, random_seed=0, n_shuffle=20)
    assert host.at_level(df, 1e-6) <= 1e-6


@adapters
def test_the_papers_test_draws_enough_shuffles_for_the_level(host, df):
    assert host.at_level(df, 0.0002, shuffle="local") == 1 / 10_001
    if host is HOSTS["tigramite"]:  # its searches try levels of their own
        assert host.at_level(df, 0.01, shuffle="local", n_shuffle=20) == 1 / 21
        return
    with pytest.raises(InputError, match=r"level 0\.01 cannot be reached with 20 shuffles"):
        host.at_level(df, 0.01, shuffle="local", n_shuffle=20)


DESIGNS = {"groups": np.arange(200) % 25, "time": np.arange(200) * 7 % 200, "counts": np.arange(200) % 3}


@pytest.mark.parametrize("option", DESIGNS)
@pytest.mark.parametrize("name", ["causal-learn", "pgmpy", "dowhy", "sklearn"])
def test_the_design_reaches_the_test(name, option, df):
    host, values = HOSTS[name], DESIGNS[option]
    df.iloc[values.argsort(), [X, U]] = df[["x", "u"]].cumsum().to_numpy()
    expected = CMITest(random_seed=0, stop_after=20, **{option: values}).test(df, "x", "u").pvalue
    test = pickle.loads(pickle.dumps(host.make(df, random_seed=0, **{option: values})))
    plain = CMITest(random_seed=0, stop_after=20, shuffle="guided").test(df, "x", "u").pvalue
    assert host.ask(test, df, X, U, []) == expected != plain
    with pytest.raises(InputError, match=f"{option} has 100 .* for 200 rows"):
        host.ask(host.make(df, **{option: values[:100]}), df, X, U, [])


@adapters
@pytest.mark.parametrize("option", DESIGNS)
def test_a_design_that_cannot_be_placed_is_refused(host, option, df):
    with pytest.raises(InputError, match=option):
        host.make(df, **{option: "subject"})


@adapters
def test_a_search_warns_of_row_order_once(host, sorted_table, monkeypatch):
    monkeypatch.setattr(sklearn, "CHUNK", 1)
    test, others = host.make(sorted_table, shuffle="auto"), range(1, 5)
    with pytest.warns(RowOrderWarning) as caught:
        if host is HOSTS["sklearn"]:
            test(sorted_table.iloc[:, others], sorted_table.iloc[:, 0])
        else:
            for other in others:
                host.ask(test, sorted_table, 0, other, [])
    assert [warning.category for warning in caught].count(RowOrderWarning) == 1


def test_pgmpy_takes_groups_from_its_own_frame_only(df):
    groups = np.arange(200) % 25
    test = pgmpy.ci_test(df.assign(subject=groups), groups="subject", random_seed=0)
    assert test("x", "w", data=df, boolean=False) == CMITest(random_seed=0, groups=groups).test(df, "x", "w")
    with pytest.raises(InputError, match="rows of another frame"):
        test("x", "w", data=df[::-1])


@pytest.mark.parametrize(("option", "remedy"), [("groups", "analysis_mode"), ("time", "Sort"), ("counts", "one row")])
def test_tigramite_refuses_a_design(option, remedy):
    with pytest.raises(InputError, match=remedy):
        tigramite.CMIknn(**{option: DESIGNS[option]})


def test_no_estimate_is_made_for_a_host_that_needs_none(df, monkeypatch):
    expected = CMITest(random_seed=0).test(df, "x", "w", "z").statistic
    test = pgmpy.ci_test(df, random_seed=0)
    with monkeypatch.context() as patch:
        patch.delattr(procedure, "estimate_cmi")
        assert not test("x", "w", ["z"])
        for name in ("causal-learn", "dowhy", "sklearn"):
            assert HOSTS[name].ask(HOSTS[name].make(df), df, X, W, [Z]) < 1e-6
    assert test.statistic_ == test.effect_size_ == expected


@adapters
def test_an_unknown_argument_is_refused_by_name(host, df):
    with pytest.raises(InputError, match="'kernel' is not supported"):
        host.make(df, kernel="rbf")


def test_no_host_is_imported():
    code = (
        "import sys; from cmitest.adapters import causal_learn, dowhy, pgmpy, sklearn, tigramite;"
        "print({'causallearn', 'dowhy', 'pgmpy', 'sklearn', 'tigramite', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
