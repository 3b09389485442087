"""Each real host, driven through its adapter on data whose graph is known."""

import inspect

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse
from tigramite.data_processing import DataFrame
from tigramite.independence_tests import cmiknn, independence_tests_base
from tigramite.lpcmci import LPCMCI
from tigramite.pcmci import PCMCI

from cmitest import InputError, cmi, cmi_test, effect_size
from cmitest.adapters import causal_learn, dowhy, pgmpy, sklearn
from cmitest.adapters.tigramite import CMIknn
from tests.rates import error

LEVEL = 0.002  # low, so that a whole graph comes out right whatever the seed
CHAIN = {(0, 1), (1, 2)}


@pytest.fixture(autouse=True)
def no_processes():
    """A host's workers would each import everything again. That adapters pickle is checked in their contract."""
    with joblib.parallel_config(backend="sequential"):
        yield


@pytest.fixture
def chain(rng):
    """a -> b -> c, where a and b are uncorrelated."""
    a, e, f = rng.normal(size=(3, 400))
    return pd.DataFrame({"a": a, "b": a**2 + 0.5 * e, "c": a**2 + 0.5 * e + f})


def skeleton(matrix):
    return {(i, j) for i, j in np.argwhere(matrix[:3, :3]) if i < j}


def test_causal_learn(chain, rng):
    from causallearn.search.ConstraintBased.CDNOD import cdnod
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    causal_learn.register(random_seed=0)
    data, context = chain.to_numpy(), np.arange(400)[:, None] // 200
    assert skeleton(pc(data, LEVEL, "cmitest", show_progress=False).G.graph) == CHAIN
    assert skeleton(fci(data, "cmitest", LEVEL, show_progress=False)[0].graph) == CHAIN
    assert skeleton(cdnod(data, context, LEVEL, "cmitest", show_progress=False).G.graph) == CHAIN


def test_pgmpy(chain):
    from pgmpy.base import DAG
    from pgmpy.causal_discovery import PC
    from pgmpy.metrics import FisherC, ImpliedCIs

    test = pgmpy.ci_test(chain, random_seed=0)
    for options in ({}, {"orient_rule": "pvalue"}, {"variant": "stable"}):
        graph = PC(ci_test=test, significance_level=LEVEL, show_progress=False, **options).fit(chain).causal_graph_
        assert {"".join(sorted(edge)) for edge in graph.edges()} == {"ab", "bc"}
    right, wrong = DAG([("a", "b"), ("b", "c")]), DAG([("a", "c"), ("c", "b")])
    implied = ImpliedCIs(ci_test=test, show_progress=False)
    assert implied(chain, wrong)["p-value"].item() < LEVEL < implied(chain, right)["p-value"].item()
    assert FisherC(ci_test=test, show_progress=False)(chain, wrong) < 1e-5


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pgmpy_older_calls(chain, rng):
    from pgmpy.estimators import PC

    test = pgmpy.ci_test(chain.apply(rng.permutation), random_seed=0)
    graph, _ = PC(chain).build_skeleton(ci_test=test, significance_level=LEVEL, n_jobs=1, show_progress=False)
    assert {"".join(sorted(edge)) for edge in graph.edges()} == {"ab", "bc"}
    assert test("a", "c", ["b"], data=chain, boolean=False) == pgmpy.ci_test(chain, random_seed=0).run_test(
        "a", "c", "b"
    )


def test_dowhy(chain, rng):
    from dowhy import gcm
    from dowhy.gcm.falsify import FalsifyConst, falsify_graph

    test = dowhy.independence_test(random_seed=0)
    tests = {"independence_test": test, "conditional_independence_test": test}
    chain["d"] = np.where(chain.c + rng.normal(size=400) > 1, "high", "low")
    right, wrong = (nx.path_graph(order, nx.DiGraph) for order in ("abcd", "acbd"))
    verdicts = [
        gcm.refute_causal_structure(graph, chain, significance_level=0.01, **tests)[0].name for graph in (right, wrong)
    ]
    assert verdicts == ["NOT_REJECTED", "REJECTED"]
    with joblib.parallel_config(backend="threading"):
        report = falsify_graph(
            right, chain, n_permutations=5, significance_ci=LEVEL, n_jobs=2, show_progress_bar=False, **tests
        )
    assert report.summary[FalsifyConst.VALIDATE_LMC][FalsifyConst.GIVEN_VIOLATIONS] == 0


def test_sklearn(rng):
    from sklearn.base import clone
    from sklearn.feature_selection import SelectFdr, SelectKBest

    X = rng.normal(size=(400, 30))
    y = X[:, 3] ** 2 + abs(X[:, 7]) * 2 + 0.2 * rng.normal(size=400)
    best = clone(SelectKBest(sklearn.score_func(random_seed=0), k=2))
    assert (
        best.fit(X, y).get_support(True).tolist()
        == best.fit(sparse.csr_array(X), y).get_support(True).tolist()
        == [3, 7]
    )
    labels = pd.qcut(X[:, 5] ** 2, 3).codes
    selector = SelectFdr(sklearn.score_func(categorical="y", random_seed=0), alpha=0.01)
    assert selector.fit(X, labels).get_support(True).tolist() == [5]
    with pytest.raises(InputError, match="400 usable rows"):
        sklearn.score_func(k=400, shuffle="local")(X, y)


def test_sklearn_ranks_by_the_score(df):
    options = {"random_seed": 0, "shuffle": "guided", "stop_after": 20}
    scores, pvalues = sklearn.score_func(**options)(df[["u", "z", "w"]], df.x)
    assert scores.tolist() == sorted(scores) == [cmi_test(df[name], df.x, **options).score for name in "uzw"]
    assert pvalues.tolist() == sorted(pvalues, reverse=True)


@pytest.mark.filterwarnings("ignore::cmitest.RowOrderWarning")
def test_sklearn_on_a_table_sorted_by_class():
    from sklearn.datasets import load_wine
    from sklearn.feature_selection import SelectFdr

    assert SelectFdr(sklearn.score_func(random_seed=0)).fit(*load_wine(return_X_y=True)).get_support().sum() == 13


def test_sklearn_finds_rare_binary_features(rng):
    from sklearn.feature_selection import SelectKBest, chi2

    found = np.zeros(2)
    for _ in range(5):
        y = rng.integers(2, size=500)
        X = 1 * (rng.random((500, 100)) < np.where(np.arange(100) < 5, np.where(y, 0.12, 0.005)[:, None], 0.03))
        found += [
            SelectKBest(f, k=5).fit(X, y).get_support()[:5].sum() for f in (sklearn.score_func(random_seed=0), chi2)
        ]
    assert found[0] >= found[1] - 1 >= 22


def test_strong_links_survive_corrections_and_low_levels(chain, series, rng):
    from causallearn.search.ConstraintBased.PC import pc
    from sklearn.feature_selection import SelectFdr

    X = rng.normal(size=(200, 300))
    selector = SelectFdr(sklearn.score_func(random_seed=0), alpha=1e-4).fit(X, X[:, 7] ** 2 + rng.normal(size=200))
    assert selector.get_support(True).tolist() == [7]
    graph = pc(chain.to_numpy(), 1e-5, causal_learn.register(random_seed=0), show_progress=False).G.graph
    assert skeleton(graph) == CHAIN
    found = PCMCI(DataFrame(series), CMIknn()).run_pcmci(
        tau_max=3, pc_alpha=0.05, alpha_level=LEVEL, fdr_method="fdr_bh"
    )
    assert links(found["graph"]) == {(0, 1, 1)}


def test_sklearn_takes_few_integers_as_classes(rng):
    X = rng.normal(size=(300, 2))
    classes, prices = np.array([3, 0, 4, 1, 2])[pd.qcut(X[:, 0], 5).codes], (1000 * X[:, 0]).astype(int)

    def scores(y, **options):
        return sklearn.score_func(random_seed=0, n_shuffle=1, **options)(X, y)[0].tolist()

    assert scores(classes) == scores(classes, categorical="y") != scores(classes * 1.0)
    assert scores(prices) == scores(prices * 1.0)


def test_sklearn_on_hashed_features(rng):
    from sklearn.feature_selection import SelectKBest

    values, places = rng.normal(size=(100, 3)), [5, 77_777, 2**18 - 1]
    X = sparse.csr_array((values.ravel(), np.tile(places, 100), np.arange(0, 301, 3)), (100, 2**18))
    selector = SelectKBest(sklearn.score_func(random_seed=0), k=1).fit(X, values[:, 1] > 0)
    assert selector.get_support(True).tolist() == [77_777]
    assert (selector.scores_[0], selector.pvalues_[0]) == (0, 1)


@pytest.fixture
def series(rng):
    """0 drives 1 a step later, through a square; 2 is on its own."""
    data = rng.normal(size=(300, 3))
    for t in range(1, 300):
        data[t] += 0.5 * data[t - 1]
        data[t, 1] += data[t - 1, 0] ** 2
    return data


def links(graph):
    return {(i, j, lag) for i, j, lag in np.argwhere(graph != "") if i != j}


def test_tigramite_searches(series):
    pcmci = PCMCI(DataFrame(series), CMIknn())
    assert links(pcmci.run_pcmci(tau_max=1, pc_alpha=0.05, alpha_level=LEVEL)["graph"]) == {(0, 1, 1)}
    assert links(pcmci.run_pcmciplus(tau_max=1, pc_alpha=LEVEL)["graph"]) == {(0, 1, 1)}
    assert links(LPCMCI(DataFrame(series), CMIknn()).run_lpcmci(tau_max=1, pc_alpha=LEVEL)["graph"]) == {(0, 1, 1)}
    for search in (pcmci.run_pcmci, pcmci.run_pcmciplus):
        assert (0, 1, 1) in links(search(tau_max=1, pc_alpha=None)["graph"])
    chosen = PCMCI(DataFrame(series), CMIknn(sig_samples=500))
    assert (0, 1, 1) in links(chosen.run_pcmciplus(tau_max=1, pc_alpha=None)["graph"])
    values = pcmci.get_lagged_dependencies(tau_max=1, val_only=True)["val_matrix"]
    assert values[0, 1, 1] == cmi(series[1:-1, 0], series[2:, 1], k=0.2)
    bootstrap = pcmci.run_bootstrap_of("run_pcmci", {"tau_max": 1, "pc_alpha": 0.05}, boot_samples=3, seed=0)
    assert (0, 1, 1) in links(bootstrap["summary_results"]["most_frequent_links"])


@pytest.mark.parametrize("kind", ["bootstrap", "analytic"])
def test_tigramite_confidence(series, kind):
    assert PCMCI(DataFrame(series), CMIknn()).run_pcmci(tau_max=1)["conf_matrix"] is None
    search = PCMCI(DataFrame(series), CMIknn(confidence=kind))
    (low, high), test = search.run_pcmci(tau_max=1)["conf_matrix"][0, 1, 1], search.cond_ind_test
    assert 0 < low < high
    for level, length, shuffle in (0.9, None, "blocks"), (0.5, 1, "guided"):
        test.conf_lev, test.sig_blocklength = level, length
        size = effect_size(series[1:-1, 0], series[2:, 1], series[1:-1, 1], level, shuffle=shuffle, random_seed=42)
        assert test.get_confidence([(0, -1)], [(1, 0)], [(1, -1)], tau_max=1) == (size.low, size.high)


def test_tigramite_fixed_thresholds(series):
    pcmci = PCMCI(DataFrame(series), CMIknn(significance="fixed_thres"))
    assert links(pcmci.run_pcmciplus(tau_max=1, pc_alpha=0.05)["graph"]) == {(0, 1, 1)}


def test_tigramite_frames(series):
    def value(frame, x=0, y=1, **options):
        test = CMIknn(**options)
        test.set_dataframe(frame)
        return test.run_test([(x, -1)], [(y, 0)], tau_max=1)[0]

    x, y = series[1:-1], series[2:, 1]
    mask = np.zeros(series.shape, bool)
    mask[200:, 1] = True
    early = cmi(x[:198, 0], y[:198], k=0.2)
    assert value(DataFrame(series, mask=mask), mask_type="y") == early
    assert value(DataFrame(np.where(mask, 999.0, series), missing_flag=999.0)) == early
    assert value(DataFrame(series, vector_vars={0: [(0, 0), (2, 0)], 1: [(1, 0)]})) == cmi(x[:, [0, 2]], y, k=0.2)
    series[:, 0] = series[:, 0].round().clip(-1, 1)
    discrete = cmi(x[:, 0], y, k=0.2, categorical="x", random_seed=42)
    assert value(DataFrame(series, data_type=np.tile([1, 0, 0], (300, 1)))) == discrete
    for flags in (np.ones((298, 1)), np.ones(298), [1], np.ones((298, 2))):
        assert CMIknn().run_test_raw(x[:, :1], y[:, None], x_type=flags)[0] == discrete
    test = PCMCI(DataFrame(series), CMIknn()).cond_ind_test
    with pytest.raises(InputError, match="data_type"):
        test.get_measure([(0, -1)], [(1, 0)], tau_max=1, data_type=np.ones((300, 3)))


def test_tigramite_arguments():
    ours = inspect.signature(CMIknn).parameters
    stock = {
        **inspect.signature(independence_tests_base.CondIndTest).parameters,
        **inspect.signature(cmiknn.CMIknn).parameters,
    }
    assert all(ours[name].default == stock[name].default for name in ours if name not in ("options", "sig_samples"))
    for name, value in [
        ("null_fit", "gamma"),
        ("confidence", "jackknife"),
        ("conf_lev", 90),
        ("conf_blocklength", 5),
        ("transform", "rnak"),
        ("fixed_thres", 0.1),
        ("mask_type", 1),
        ("model_selection_folds", 5),
        ("significance", "analytic"),
    ]:
        with pytest.raises(InputError, match=name):
            CMIknn(**{name: value})
        test = CMIknn()
        setattr(test, name, value)
        with pytest.raises(InputError, match=name):
            test.run_test_raw(np.arange(9), np.arange(9))


def test_tigramite_methods_take_the_stock_arguments():
    for name, method in inspect.getmembers(CMIknn, inspect.isfunction):
        if not name.startswith("_"):
            ours, stock = (inspect.signature(f).parameters.values() for f in (method, getattr(cmiknn.CMIknn, name)))
            assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in stock]


@pytest.mark.parametrize(
    "setting",
    [{"knn": 7}, {"sig_samples": 30}, {"shuffle_neighbors": 80}, {"transform": None}, {"sig_blocklength": 40}],
    ids=str,
)
def test_tigramite_attributes_can_be_set_later(series, setting):
    def whole(test):
        array, roles = np.array([series[:, 0], series[:, 2], series[:, 1]]), [0, 1, 2]
        value = test.get_dependence_measure(array, roles)
        pvalue, null = test.get_shuffle_significance(array, roles, value, return_null_dist=True)
        return value, pvalue, *null

    # The default's p-value need not move with the neighbours of its shuffles.
    fixed = {"sig_blocklength": 1, "stop_after": None} | (
        {"shuffle": "local"} if "shuffle_neighbors" in setting else {}
    )
    test = CMIknn(**fixed)
    before = whole(test)
    vars(test).update(setting)
    assert whole(test) == whole(CMIknn(**fixed | setting)) != before


def test_tigramite_estimates_equal_the_stock_ones(series, capsys):
    array, roles = ((series - series.mean(0)) / series.std(0)).T, np.arange(3)
    for transform in ("standardize", None, False):
        ours, stock = (make(transform=transform, fixed_thres=None) for make in (CMIknn, cmiknn.CMIknn))
        expected = pytest.approx(stock.get_dependence_measure(array.copy(), roles), abs=1e-4)
        assert ours.get_dependence_measure(array, roles) == expected
        assert ours.get_dependence_measure_raw(*array[:, :, None]) == expected
    with pytest.raises(InputError, match="a row for each variable"):
        ours.get_dependence_measure(series, roles)
    CMIknn(knn=7).print_info()
    assert "knn = 7" in capsys.readouterr().out


def test_tigramite_a_mask_type_needs_a_mask(series):
    with pytest.raises(InputError, match="has no mask"):
        PCMCI(DataFrame(series), CMIknn(mask_type="y"))
    test = PCMCI(DataFrame(series), CMIknn()).cond_ind_test
    test.set_mask_type("y")
    with pytest.raises(InputError, match="has no mask"):
        test.run_test([(0, 0)], [(1, 0)])


def test_tigramite_prediction(series):
    from sklearn.linear_model import LinearRegression
    from tigramite.models import Prediction

    model = Prediction(DataFrame(series), range(250), range(250, 300), LinearRegression(), CMIknn())
    assert (0, -1) in model.get_predictors([1], tau_max=1, pc_alpha=0.05)[1]


@pytest.mark.parametrize("augmented", [False, True])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_tigramite_pairwise_test_with_mixed_flags(rng, order, augmented):
    from tigramite.independence_tests.pairwise_CI import PairwiseMultCI

    x = np.column_stack([rng.integers(3, size=300), rng.normal(size=300)])
    y, z = x[:, 1:] + 0.5 * rng.normal(size=(300, 1)), rng.integers(2, size=(300, 1)) * 1.0
    flags = {"x_type": np.tile([1, 0], (300, 1))[:, order], "y_type": np.zeros((300, 1)), "z_type": np.ones((300, 1))}
    test = PairwiseMultCI(learn_augmented_cond_sets=augmented, cond_ind_test=CMIknn())
    assert test.run_test_raw(x[:, order], y, z, **flags)[1] < 0.01


@pytest.mark.parametrize("count", [5, 12])
def test_tigramite_joint_search_with_a_coded_data_set(rng, count):
    from tigramite.jpcmciplus import JPCMCIplus

    def data_set(code, level):
        return np.column_stack([level + rng.normal(size=(60, 2)), np.full(60, code)])

    data = {code: data_set(code, level) for code, level in enumerate(rng.permutation(np.linspace(-4, 4, count)))}
    flags = {code: np.tile([0, 0, 1], (60, 1)) for code in data}
    frame = DataFrame(data, data_type=flags, analysis_mode="multiple")
    kinds = {0: "system", 1: "system", 2: "space_dummy"}
    search = JPCMCIplus(dataframe=frame, cond_ind_test=CMIknn(), node_classification=kinds)
    graph = search.run_jpcmciplus(tau_max=1, pc_alpha=LEVEL)["graph"]
    assert skeleton(graph[:, :, 0] != "") == {(0, 2), (1, 2)}


def data_sets(rng, count, link=0.0):
    """Two autocorrelated series in each, with means of their own. The first drives the second by `link`."""
    data = signal.lfilter([1], [1, -0.5], rng.normal(size=(count, 100, 2)), axis=1)
    data[:, 1:, 1] += link * data[:, :-1, 0]
    return dict(enumerate(data + rng.normal(size=(count, 1, 2))))


def lagged_test(frame, **options):
    test = CMIknn(**options)
    test.set_dataframe(frame)
    return test.run_test([(0, -1)], [(1, 0)], tau_max=1)


@pytest.mark.parametrize("count", [3, 10])
def test_tigramite_data_sets_with_their_own_means(rng, count):
    def rate(repeats, link):
        frames = (DataFrame(data_sets(rng, count, link), analysis_mode="multiple") for _ in range(repeats))
        return np.mean([lagged_test(frame, knn=3)[1] <= 0.05 for frame in frames])

    assert rate(150, 0) <= 0.05 + error(0.05, 150)
    assert rate(10, 0.6) >= 0.9


def test_tigramite_data_sets_are_the_groups_of_the_rows_that_are_left(rng):
    data = {f"site {code}": values[: 100 - 5 * code] for code, values in data_sets(rng, 7).items()}
    masks = {name: rng.random(values.shape) < 0.1 for name, values in data.items()}
    data["site 2"][[10, 40], 0] = 99
    rows = pd.concat(
        pd.DataFrame({"x": values[1:-1, 0], "y": values[2:, 1], "site": name})[~masks[name][2:, 1]]
        for name, values in data.items()
    ).query("x != 99")
    frame = DataFrame(data, mask=masks, missing_flag=99, analysis_mode="multiple")
    x, y, sites = (rows[name].to_numpy() for name in rows)
    options = {"random_seed": 42, "stop_after": 20}
    assert lagged_test(frame, mask_type="y") == cmi_test(x, y, groups=sites, **options)
    assert lagged_test(frame, mask_type="y", sig_blocklength=1) == cmi_test(x, y, shuffle="guided", **options)
    test, size = CMIknn(mask_type="y", confidence="analytic"), effect_size(x, y, None, 0.9, groups=sites, **options)
    test.set_dataframe(frame)
    assert test.get_confidence([(0, -1)], [(1, 0)], tau_max=1) == (size.low, size.high)


@pytest.mark.parametrize("count", [3, 10])
def test_tigramite_bootstrap_of_data_sets(rng, count):
    search = PCMCI(DataFrame(data_sets(rng, count, 1.0), analysis_mode="multiple"), CMIknn())
    found = search.run_bootstrap_of("run_pcmci", {"tau_max": 1, "pc_alpha": 0.05}, boot_samples=3, seed=0)
    assert (0, 1, 1) in links(found["summary_results"]["most_frequent_links"])


@pytest.mark.parametrize("length", [50, 100, 1000])
def test_tigramite_long_blocks(series, length):
    assert lagged_test(DataFrame(series), sig_blocklength=length)[1] < 0.05
