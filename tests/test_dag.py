import itertools
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmitest import CMITest, InputError, check_dag, plot_dag
from cmitest._api.claims import implied_claims

TRUE = [("z", "x"), ("z", "y"), ("x", "w")]


def pairs(claims):
    return [{*x, *y} for x, y in zip(claims.x, claims.y, strict=True)]


@given(st.sets(st.sampled_from(list(itertools.combinations(range(6), 2)))), st.sets(st.integers(0, 5), max_size=3))
def test_claims_are_exactly_the_pairs_that_can_be_separated(edges, hidden):
    dag = nx.empty_graph(6, nx.DiGraph)
    dag.add_edges_from(edges)
    observed = set(dag) - hidden
    claims = {(*x, *y): set(z) for x, y, z in implied_claims(dag, hidden)}
    for x, y in itertools.combinations(sorted(observed), 2):
        subsets = (set(z) for size in range(5) for z in itertools.combinations(observed - {x, y}, size))
        assert ((x, y) in claims) == any(nx.is_d_separator(dag, x, y, z) for z in subsets)
    assert all(z <= observed and nx.is_d_separator(dag, *pair, z) for pair, z in claims.items())


def test_a_true_graph_passes_with_the_answers_of_single_tests(df):
    claims = check_dag(df, TRUE, random_seed=0)
    assert len(claims) == 3
    assert claims.pvalue_adjusted.min() > 0.001
    assert claims.pvalue.is_monotonic_increasing
    assert list(claims) == list(CMITest().test_many(df, [("x", "y")]))
    for row in claims.itertuples():
        assert (row.statistic, row.pvalue) == CMITest(random_seed=0).test(df, row.x, row.y, row.z)


def test_a_missing_edge_fails_the_claims_that_it_breaks(df):
    graph = nx.DiGraph(TRUE[:2])
    graph.add_nodes_from(["w", "u"])
    claims = check_dag(df, graph, random_seed=0)
    assert {"x", "w"} in pairs(claims)[:2]
    assert {"z", "w"} in pairs(claims)[:2]
    assert claims.pvalue_adjusted[1] < 1e-6
    assert claims.pvalue_adjusted[0] / claims.pvalue[0] == pytest.approx(8 * np.sum(1 / np.arange(1, 9)))


def test_the_score_ranks_pvalues_that_underflow(rng):
    a, b, c = rng.normal(size=(3, 4000))
    frame = pd.DataFrame({"a": a, "b": a + 0.6 * b, "c": a + 0.1 * c})
    claims = check_dag(frame, nx.empty_graph("abc", nx.DiGraph), random_seed=0)
    assert claims.pvalue.nunique() == 1
    assert pairs(claims)[0] == {"a", "c"}


def test_unobserved_nodes(df):
    claims = check_dag(df.drop(columns="z"), TRUE, unobserved="z", random_seed=0)
    assert claims[["x", "y", "z"]].to_numpy().tolist() == [[("y",), ("w",), ("x",)]]
    assert check_dag(df, TRUE[:2], unobserved=["z"]).empty


def test_labels_may_be_tuples_and_numbers(df):
    names = {"x": ("a", 1), "y": 7, "z": ("a", 2), "w": 0, "u": "u"}
    frame = df.set_axis(pd.Index([names[name] for name in df], tupleize_cols=False), axis=1)
    graph = [(names[a], names[b]) for a, b in TRUE]
    assert check_dag(frame, graph, random_seed=0).pvalue.equals(check_dag(df, TRUE, random_seed=0).pvalue)
    assert len(check_dag(frame, graph, unobserved=("a", 2))) == 1


def test_gaps_groups_and_polars(df):
    polars = pytest.importorskip("polars")
    frame = df.assign(w=df.w.where(df.index >= 20), site=df.index // 5)
    with pytest.raises(InputError, match=r"'w' has missing values.*nan_policy='omit'"):
        check_dag(frame, TRUE)
    claims = check_dag(polars.DataFrame(frame.to_dict("list")), TRUE, nan_policy="omit", groups="site")
    assert sorted(claims.n_samples) == [180, 180, 200]
    assert set(claims.shuffle) == {"groups"}
    with pytest.raises(InputError, match=r"No claim could be tested.*2 groups"):
        check_dag(df, TRUE, groups=df.index % 2)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ([*TRUE, ("w", "z")], {}, "cycle: 'z' -> 'x' -> 'w' -> 'z'"),
        ([("x", "x")], {}, "cycle: 'x' -> 'x'"),
        ([("x", "Y")], {}, "Did you mean 'y'.*unobserved"),
        (TRUE, {"unobserved": "q"}, "not all in the graph"),
        (nx.Graph(TRUE), {}, "undirected"),
        (b"x -> y", {}, "pairs or a networkx DiGraph"),
        ("graph.txt", {}, "not a file's name"),
        ({"x": ["y"]}, {}, "pairs or a networkx DiGraph"),
        (["xy"], {}, "Each edge"),
        ([("x", "y", "z")], {}, "Each edge"),
        ([("x", ["y"])], {}, "Each edge"),
        ([], {}, "at least 2 observed nodes"),
        (itertools.pairwise(itertools.count()), {}, "limit of 200 nodes"),
        (nx.empty_graph(201, nx.DiGraph), {}, "limit of 200 nodes"),
    ],
)
def test_bad_graphs(df, graph, options, message):
    with pytest.raises(InputError, match=message):
        check_dag(df, graph, **options)


def test_the_plot_marks_failures_and_leaves_names_as_text(df):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    name = r"$\nonsense$"
    graph = [("z", "x"), ("z", "y"), ("y", name), ("h", "y")]
    claims = check_dag(df.rename(columns={"w": name}), graph, unobserved="h", random_seed=0)
    ax = plot_dag(graph, claims, level=1e-6, unobserved="h")
    ax.figure.canvas.draw()
    texts = {text.get_text(): text for text in ax.texts}
    assert {"z", "x", "y", "h", name, "1"} <= set(texts)
    assert all(texts[a].get_position()[0] < texts[b].get_position()[0] for a, b in graph)
    dashed = [text for text in ax.texts if not text.get_text() and text.arrow_patch.get_linestyle() == "--"]
    assert len(dashed) == np.sum(claims.pvalue_adjusted <= 1e-6)
    assert {dashed[-1].xy, dashed[-1].get_position()} == {texts["x"].get_position(), texts[name].get_position()}
    with pytest.raises(InputError, match="not in the graph"):
        plot_dag(graph[:2], claims)
    with pytest.raises(InputError, match="table that check_dag returns"):
        plot_dag(graph, df)
    with pytest.raises(InputError, match="at most 1,000 edges"):
        plot_dag(itertools.combinations(range(50), 2))
    pyplot.close("all")


def test_networkx_is_not_imported_with_the_package():
    assert (
        subprocess.run([sys.executable, "-c", "import cmitest, sys; sys.exit('networkx' in sys.modules)"]).returncode
        == 0
    )
