"""learn_graph, and the graph that it returns."""

import re
import signal
import threading
from functools import partial
from itertools import combinations

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster, get_task_stream
from matplotlib.patches import ArrowStyle

from cmitest import CMITest, InputError, LearnedGraph, RowOrderWarning, check_dag, learn_graph, markov_blanket
from cmitest._api.graph_text import parse_graph
from cmitest._api.layout import layered_layout
from cmitest._core.procedure import decide_with_slope

OPTIONS = {"random_seed": 0, "n_jobs": 1}
GARDEN = "pdag {\ngrowth -> harvest\nheat -- sun\nheat -> growth\nsoil -> growth\nrain\n}"


@pytest.fixture
def garden(rng):
    df = pd.DataFrame({"sun": rng.uniform(-2, 2, 600), "soil": rng.choice(["clay", "loam", "sand"], 600)})
    df["heat"] = df.sun + rng.normal(size=600)
    df["growth"] = 3 * np.exp(-(df.heat**2) / 2) + 2 * (df.soil == "loam") + rng.normal(size=600)
    df["harvest"] = rng.poisson(2 * np.exp(df.growth / 3))
    return df.assign(rain=rng.exponential(size=600))


def pairs(graph):
    return {frozenset(pair) for pair in zip(graph.edges.source, graph.edges.target, strict=True)}


def made(nodes, *edges):
    return LearnedGraph(tuple(nodes), pd.DataFrame(edges, columns=["source", "target", "directed", "pvalue"]))


def test_a_mixed_table_gives_its_equivalence_class(garden):
    graph = learn_graph(garden, **OPTIONS)
    assert str(graph) == GARDEN and graph.nodes == tuple(garden.columns)
    assert graph.edges.pvalue.is_monotonic_increasing and graph.edges.pvalue.max() <= 0.01
    pvalue = graph.edges.set_index("source").pvalue["soil"]
    assert pvalue == CMITest(**OPTIONS).test(garden, "soil", "growth", "heat").pvalue
    assert str(learn_graph(pl.DataFrame(garden.to_dict("list")), **OPTIONS)) == GARDEN


@pytest.mark.parametrize("seed", range(4))
def test_neither_the_order_of_columns_nor_the_threads_matter(seed):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.normal(size=(150, 8)) @ (np.eye(8) + 0.4 * (rng.random((8, 8)) < 0.3)))  # weak and tangled
    first = learn_graph(df, resamples=1, **OPTIONS)
    second = learn_graph(df[rng.permutation(8)], resamples=1, random_seed=0, n_jobs=2)
    assert len(first.edges) > 1
    pd.testing.assert_frame_equal(first.edges, second.edges)


def test_on_a_cluster(garden):
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
        get_task_stream(client) as stream,
    ):
        edges = learn_graph(garden, resamples=1, random_seed=0).edges
    assert sum("rows" in str(task["key"]) for task in stream.data) > 2
    pd.testing.assert_frame_equal(edges, learn_graph(garden, resamples=1, **OPTIONS).edges, rtol=1e-6, atol=0)


def test_one_bar_counts_the_tests_of_all_stages_and_halves(garden, capsys):
    def shown(**options):
        learn_graph(garden, **options, **OPTIONS)
        return capsys.readouterr().err

    totals = []
    for text in shown(progress=True), shown(progress=True, resamples=2):
        done, total = re.findall(r"(\d+)/(\d+) tests", text)[-1]
        assert done == total and text.count("\n") == 1
        totals.append(int(total))
    assert 4 <= totals[0] < totals[1] and not shown(progress=False)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_tests_that_are_still_to_come(rng, monkeypatch, n_jobs):
    df, asked, pressed = pd.DataFrame(rng.normal(size=(300, 60)).cumsum(axis=1)), [], threading.Event()

    def interrupted(*args):
        asked.append(args)
        if threading.current_thread() is threading.main_thread():
            pressed.set()
            signal.default_int_handler(signal.SIGINT, None)
        pressed.wait()
        return decide_with_slope(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("cmitest._api.many.decide_with_slope", interrupted)
        learn_graph(df, random_seed=0, n_jobs=n_jobs)
    assert len(learn_graph(df, **OPTIONS).edges) > 50 and len(asked) < 30


def test_a_parent_that_only_turns_the_slope_of_another_is_found(rng):
    df = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("abcy")).assign(b=rng.choice([-1, 1], 1500))
    df["y"] += 3 * df.c + 0.5 * df.a * df.b + 0.3 * df.a
    assert str(learn_graph(df, **OPTIONS)) == "pdag {\na -> y\nb -> y\nc -> y\n}"


def test_unlinked_columns_get_hardly_an_edge(rng):
    for rows in (30, 300):
        assert len(learn_graph(pd.DataFrame(rng.normal(size=(rows, 60))), **OPTIONS).edges) <= 4  # of 1770 pairs


def test_gaps(garden, rng):
    gappy = garden.mask(rng.random(garden.shape) < 0.08)
    assert str(learn_graph(gappy, nan_policy="omit", **OPTIONS)) == GARDEN
    with pytest.raises(InputError, match="nan_policy='omit'"):
        learn_graph(gappy)


def test_constant_identifier_and_copied_columns(garden):
    odd = garden.assign(one=1, nothing=np.nan, number=np.arange(600))
    assert str(learn_graph(odd, nan_policy="omit", **OPTIONS)) == GARDEN.replace("rain", "nothing\nnumber\none\nrain")
    assert learn_graph(odd[["one", "nothing"]], nan_policy="omit").edges.empty
    copied = pairs(learn_graph(garden.assign(copy=2 * garden.heat), **OPTIONS))
    merged = {frozenset(node.replace("copy", "heat") for node in pair) for pair in copied}
    assert merged == pairs(learn_graph(garden, **OPTIONS)) | {frozenset(["heat"])}
    with pytest.raises(InputError, match="identifiers"):
        learn_graph(garden.assign(name=[f"plot {i}" for i in range(600)]))


def test_counts_are_the_rows_written_out(rng):
    a, b, noise = rng.integers(3, size=(3, 900))
    rows = pd.DataFrame({"a": a, "b": b, "c": a + b + noise, "d": rng.integers(2, size=900)})
    graph = learn_graph(rows.value_counts().reset_index(), counts="count", resamples=2, **OPTIONS)
    assert str(graph) == "pdag {\na -> c\nb -> c\nd\n}" and graph.edges.stability.tolist() == [1, 1]


def test_what_groups_share_by_chance_is_no_edge(rng):
    df = pd.DataFrame(rng.normal(size=(30, 6)).repeat(20, axis=0) + 0.5 * rng.normal(size=(600, 6)))
    df[1] += 2 * df[0]
    assert len(learn_graph(df, shuffle="guided", **OPTIONS).edges) > 3
    graph = learn_graph(df.assign(site=np.arange(600) // 20), groups="site", **OPTIONS)
    assert pairs(graph) == {frozenset([0, 1])} and "site" not in graph.nodes


def test_what_series_share_by_chance_is_no_edge(rng):
    df = pd.DataFrame(rng.normal(size=(900, 5))).ewm(alpha=0.05).mean()[100:]
    df[1] += 2 * df[0]
    graph = learn_graph(df.assign(day=np.arange(800)).sample(frac=1, random_state=0), time="day", **OPTIONS)
    assert pairs(graph) == {frozenset([0, 1])} and "day" not in graph.nodes


@pytest.mark.parametrize("design", [{"time": "day"}, {"time": "week", "groups": "site"}])
@pytest.mark.parametrize("sample", [100, 10_000])
def test_with_time_the_order_of_rows_does_not_matter(rng, monkeypatch, design, sample):
    monkeypatch.setattr("cmitest._api.examiner.SAMPLE", sample)
    df = pd.DataFrame(rng.normal(size=(600, 8)))
    df[[1, 3, 5, 7]] += 2 * df[[0, 2, 4, 6]].to_numpy()
    df[7] = np.array(["low", "middle", "high"])[np.digitize(df[7], [-1, 1])]
    day = np.arange(600)
    df = df.join(pd.DataFrame({"day": day, "week": day // 60, "site": (day % 60).astype(str)})[list(design.values())])
    first, *others = (learn_graph(df.iloc[rng.permutation(600)], **design, **OPTIONS).edges for _ in range(3))
    assert first.directed.tolist() == [False] * 4
    for other in others:
        pd.testing.assert_frame_equal(first, other)


def test_slopes_are_of_the_target_given_its_other_parents(rng):
    df = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    df["b"] += df.a
    df["c"] += 3 * df.a - 2 * df.b
    edges = learn_graph(df, tiers=list("abc"), **OPTIONS).edges.sort_values(["source", "target"])
    np.testing.assert_allclose(edges.slope, [1, 3, -2], atol=0.15)
    assert (edges.slope_low < edges.slope).all() and (edges.slope < edges.slope_high).all()


@pytest.mark.parametrize("search", [partial(learn_graph, resamples=2), partial(markov_blanket, target=0)])
def test_a_search_warns_once_of_the_order_of_rows(rng, search):
    walks = pd.DataFrame(rng.normal(size=(300, 7)).cumsum(axis=0))
    with pytest.warns(RowOrderWarning) as caught:
        search(walks, **OPTIONS)
    assert len(caught) == 1


def test_on_a_long_table_only_doubtful_links_take_all_rows(rng, monkeypatch):
    monkeypatch.setattr("cmitest._api.examiner.SAMPLE", 200)
    df = pd.DataFrame(rng.normal(size=(4000, 4)), columns=list("abcd"))
    df[["b", "d"]] += [2, 0.15] * df[["a", "c"]].to_numpy()
    edges = learn_graph(df, tiers=list("abcd"), **OPTIONS).edges.set_index("target")
    widths = edges.slope_high - edges.slope_low
    assert edges.source.to_dict() == {"b": "a", "d": "c"} and widths["b"] > 3 * widths["d"]
    assert edges.pvalue["d"] == CMITest(**OPTIONS).test(df, "c", "d").pvalue


def test_a_very_long_table_is_searched_on_a_sample(rng, monkeypatch):
    df = pd.DataFrame(rng.normal(size=(8000, 2)).cumsum(axis=1))
    whole = learn_graph(df, **OPTIONS).edges
    monkeypatch.setattr("cmitest._api.learning.MOST_ROWS", 500)
    part = learn_graph(df, tiers=[whole.source[0], whole.target[0]], **OPTIONS).edges
    ratio = (part.slope_high - part.slope_low) / (whole.slope_high - whole.slope_low)
    assert ratio.tolist() == [pytest.approx(4, rel=0.25)]


def test_stability_is_lower_for_a_weak_edge(rng):
    df = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    df["b"] += df.a
    edges = learn_graph(df, required=[("a", "c")], resamples=6, **OPTIONS).edges
    assert edges.stability.tolist() == [1, 1] and edges.pvalue[1] > 1e-4
    df["d"] -= df.c * (df.c @ df.d) / (df.c @ df.c) - 0.29 * df.c  # a t statistic near 5, and near 3.5 in a half
    edges = learn_graph(df, resamples=20, **OPTIONS).edges
    assert edges.stability[0] == 1 and 0 < edges.stability[1] < 0.9


@pytest.mark.parametrize(
    "known", [{"tiers": [["sun", "soil"], "heat"]}, {"forbidden": [("heat", "sun")]}, {"required": {("sun", "heat")}}]
)
def test_knowledge_directs_an_edge(garden, known):
    lines = str(learn_graph(garden, **known, **OPTIONS)).splitlines()
    assert set(lines) == set(GARDEN.replace("heat -- sun", "sun -> heat").splitlines())


def test_knowledge_wins_over_the_data(garden):
    apart = [("soil", "growth"), ("growth", "soil")]
    graph = learn_graph(garden, tiers=["harvest", "growth"], forbidden=apart, **OPTIONS).to_networkx()
    assert not nx.has_path(graph, "growth", "harvest") and not any(graph.has_edge(*arrow) for arrow in apart)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tiers": [["sun"], ["haet"]]}, "no 'haet'. Did you mean 'heat'"),
        ({"tiers": [["sun"], ["heat", "sun"]]}, "'sun' is in two tiers"),
        ({"tiers": {"sun": 0}}, "tiers must be a list"),
        ({"tiers": "sun"}, "tiers must be a list"),
        ({"tiers": [["soil"], ["sun"]], "groups": "soil"}, "'soil', which is not a node"),
        ({"forbidden": ("sun", "heat")}, r"must be a \(source, target\) pair"),
        ({"required": [("sun", "sun")]}, "pair of two columns"),
        ({"required": [("sun", "heat")], "forbidden": [("sun", "heat")]}, "'sun' -> 'heat' is both"),
        ({"required": [("sun", "heat"), ("heat", "sun")]}, "make a cycle"),
        ({"required": [("sun", "rain"), ("rain", "heat")], "tiers": ["heat", "soil", "sun"]}, "an earlier tier"),
        ({"alpha": 0}, "alpha must lie"),
        ({"resamples": -1}, "resamples must be a whole number"),
        ({"resamples": 1001}, "limited to 1,000"),
        ({"shuffle": "local"}, "Raise n_shuffle"),
        ({"groups": np.arange(600) % 3}, "3 groups"),
    ],
)
def test_bad_arguments(garden, arguments, message):
    with pytest.raises(InputError, match=message):
        learn_graph(garden, **arguments)


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((50, 1), {}, "2 to 1,000 columns"),
        ((50, 1001), {}, "2 to 1,000 columns"),
        ((5, 3), {}, "at least 20"),
        ((30, 3), {"resamples": 2}, "Half of the data is too little"),
        ((50, 22), {"required": [(i, 21) for i in range(21)]}, "over 20 parents"),
    ],
)
def test_limits(rng, shape, arguments, message):
    with pytest.raises(InputError, match=message):
        learn_graph(pd.DataFrame(rng.normal(size=shape)), **arguments)


def test_warnings_say_what_may_be_missing(garden, rng):
    apart = garden.assign(sun=garden.sun[:300], rain=garden.rain[300:])
    with pytest.warns(UserWarning, match="between 'sun' and 'rain' could not be tested"):
        learn_graph(apart, nan_policy="omit", required=[("sun", "rain")], **OPTIONS)
    with pytest.warns(UserWarning, match="20 reached the limit of 20 parents"):
        learn_graph(pd.DataFrame(rng.normal(size=(60, 21))), required=[(i, 20) for i in range(20)], **OPTIONS)


def test_a_search_that_runs_out_of_work_says_so(garden, monkeypatch):
    monkeypatch.setattr("cmitest._search.order.MAX_WORK", 10)
    with pytest.warns(UserWarning, match="stopped at its limit of work"):
        assert learn_graph(garden, **OPTIONS).edges.pvalue.max() <= 0.01


def test_the_layout_of_a_tree_has_hardly_a_crossing_and_no_overlap():
    dag = nx.balanced_tree(2, 3, nx.DiGraph)
    dag = nx.DiGraph(np.random.default_rng(0).permutation(list(dag.edges)).tolist())
    dag.add_nodes_from("abc")
    places = layered_layout(dag)
    assert all(places[a].real < places[b].real for a, b in dag.edges)
    assert min(abs(a - b) for a, b in combinations(places.values(), 2)) > 0.8

    def parts(line, other):
        start, end = map(places.get, line)
        return np.prod([((places[node] - start) / (end - start)).imag for node in other]) < -1e-9

    assert sum(parts(one, two) and parts(two, one) for one, two in combinations(dag.edges, 2)) <= 1


def test_the_text_is_dagittys_and_reads_back():
    names = ["b", "a", "soil type", 'the "\\" sign', "graph", 7, "größe"]
    graph = made(names, ("b", "a", False, 0.0), ("soil type", 7, True, 0.0), ("graph", 7, True, 0.0))
    assert str(graph) == 'pdag {\n"graph" -> 7\n"soil type" -> 7\na -- b\n"größe"\n"the \\"\\\\\\" sign"\n}'
    read, direct = parse_graph(str(graph)), nx.relabel_nodes(graph.to_networkx(), str)
    assert set(read) == set(direct) and set(read.edges(data="directed")) == set(direct.edges(data="directed"))


def test_networkx_has_two_arcs_for_an_undirected_edge():
    graph = made("abcd", ("a", "b", False, 0.001), ("b", "c", True, 0.002)).to_networkx()
    loose, arrow = {"directed": False, "pvalue": 0.001}, {"directed": True, "pvalue": 0.002}
    assert nx.to_dict_of_dicts(graph) == {"a": {"b": loose}, "b": {"a": loose, "c": arrow}, "c": {}, "d": {}}


def test_check_dag_takes_the_graph_and_its_text(garden):
    graph = learn_graph(garden, **OPTIONS)
    for form in (graph, str(graph)):
        claims = check_dag(garden, form, **OPTIONS)
        assert len(claims) == 15 - 4 and claims.pvalue_adjusted.min() > 0.01


def test_the_picture_shows_direction_and_stability():
    graph = made(["$a^$", *"bcde"], ("$a^$", "b", False, 0.0), ("c", "d", True, 0.0))
    graph.edges["stability"] = [0.2, 1.0]
    ax = graph.plot()
    ax.figure.canvas.draw()
    lines = sorted((text.arrow_patch for text in ax.texts if not text.get_text()), key=lambda line: line.get_alpha())
    assert [type(line.get_arrowstyle()) for line in lines] == [ArrowStyle.Curve, ArrowStyle.CurveFilledB]
    assert lines[0].get_alpha() < 0.5 and lines[1].get_alpha() == 1
    assert {text.get_text() for text in ax.texts} == {"", *graph.nodes}


def test_long_names_break_between_words_and_keep_their_ends():
    names = [
        "temperature_outside",
        "soil moisture at 10 cm",
        *(f"how many of the days of the last week had {w}" for w in "ab"),
    ]
    shown = {text.get_text() for text in made(names).plot().texts}
    long = {f"how many of\nthe days of...\nhad {end}" for end in "ab"}
    assert shown == {"temperature_\noutside", "soil moisture\nat 10 cm", *long}
