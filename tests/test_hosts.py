"""Each real host, driven through its adapter on data whose graph is known."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from tigramite.data_processing import DataFrame
from tigramite.lpcmci import LPCMCI
from tigramite.pcmci import PCMCI

from cmitest import InputError, cmi
from cmitest.adapters import causal_learn, dowhy, pgmpy, sklearn
from cmitest.adapters.tigramite import CMIknn

LEVEL = 0.002  # low, so that a whole graph comes out right whatever the seed
CHAIN = {(0, 1), (1, 2)}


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
    assert FisherC(ci_test=test, show_progress=False)(chain, wrong) < LEVEL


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
    selector = SelectFdr(sklearn.score_func(categorical="y", alpha=0.01, random_seed=0), alpha=0.01)
    assert selector.fit(X, labels).get_support(True).tolist() == [5]
    with pytest.raises(InputError, match="400 usable rows"):
        sklearn.score_func(k=400)(X, y)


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
    values = pcmci.get_lagged_dependencies(tau_max=1, val_only=True)["val_matrix"]
    assert values[0, 1, 1] == cmi(series[1:-1, 0], series[2:, 1], k=0.2)
    bootstrap = pcmci.run_bootstrap_of("run_pcmci", {"tau_max": 1, "pc_alpha": 0.05}, boot_samples=3, seed=0)
    assert (0, 1, 1) in links(bootstrap["summary_results"]["most_frequent_links"])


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
    assert CMIknn().run_test_raw(x[:, :1], y[:, None], x_type=np.ones((298, 1)))[0] == discrete


def test_tigramite_arguments():
    import inspect

    from tigramite.independence_tests import cmiknn, independence_tests_base

    ours = inspect.signature(CMIknn).parameters
    stock = {
        **inspect.signature(independence_tests_base.CondIndTest).parameters,
        **inspect.signature(cmiknn.CMIknn).parameters,
    }
    assert all(ours[name].default == stock[name].default for name in ours if name != "options")
    for name, value in [
        ("null_fit", "gamma"),
        ("confidence", "bootstrap"),
        ("transform", False),
        ("significance", "analytic"),
    ]:
        with pytest.raises(InputError, match=name):
            CMIknn(**{name: value})
