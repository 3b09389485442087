"""The stages of the search, each against a slow and obvious oracle."""

from dataclasses import replace
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from cmitest._data.design import Design
from cmitest._data.fields import read_field
from cmitest._search import features as features_module
from cmitest._search import order, score
from cmitest._search.equivalence import compelled_arrows
from cmitest._search.features import DEGREE, make_features
from cmitest._search.judging import Judge
from cmitest._search.knowledge import make_knowledge
from cmitest._search.sampling import draw_half
from cmitest._search.score import RIDGE, Score
from cmitest._search.screening import screen
from cmitest._search.sets import as_set, members


def features_of(*columns, nominal=(), design=None):
    fields = [read_field(i, np.asarray(column), i in nominal) for i, column in enumerate(columns)]
    return make_features(fields, design or Design())


def random_dag(rng, nodes, density):
    return [pair for pair in combinations(rng.permutation(nodes).tolist(), 2) if rng.random() < density]


def linear_columns(rng, arrows, nodes, n=500):
    columns = rng.normal(size=(nodes, n))
    for node in nx.topological_sort(dag := nx.DiGraph(arrows)):
        columns[node] += sum(rng.choice([-1, 1]) * rng.uniform(0.5, 1) * columns[other] for other in dag.pred[node])
        columns[node] /= columns[node].std()
    return columns


def as_parents(arrows, nodes):
    return [as_set(a for a, b in arrows if b == child) for child in range(nodes)]


def as_arrows(parents):
    return {(a, b) for b, nodes in enumerate(parents) for a in members(nodes)}


def test_features_are_orthonormal_and_as_many_as_the_levels_allow(rng):
    gappy = np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300))
    codes = [rng.integers(levels, size=300) for levels in (1, 2, 3, 6, 40)]
    features = features_of(rng.exponential(size=300), gappy, *codes, nominal=(5, 6))
    assert np.diff(features.starts).tolist() == [DEGREE, DEGREE, 0, 1, 2, 5, 16]
    for block in map(features.of, range(7)):
        np.testing.assert_allclose(block @ block.T / 300, np.eye(len(block)), atol=1e-9)
        np.testing.assert_allclose(block.sum(axis=1), 0, atol=1e-9)
    assert not features.of(1)[:, np.isnan(gappy)].any()


def test_features_repeat_a_row_as_its_count_says(rng):
    values, counts = rng.normal(size=50), rng.integers(4, size=50)
    counted = features_of(values, design=Design(counts=read_field("n", counts, False)))
    np.testing.assert_allclose(counted.values, features_of(values.repeat(counts)).values)


def test_features_of_a_large_table_come_from_a_sample_of_whole_rows(rng, monkeypatch):
    monkeypatch.setattr(features_module, "MAX_VALUES", 200)
    values = rng.normal(size=1000)
    features = features_of(values, np.exp(values))
    assert features.values.shape == (2 * DEGREE, 100)
    np.testing.assert_allclose(features.of(0), features.of(1))


@pytest.mark.parametrize("seed", range(5))
def test_the_score_is_a_penalised_log_determinant(seed):
    rng = np.random.default_rng(seed)
    columns = linear_columns(rng, random_dag(rng, 6, 0.6), 6)
    features = features_of(*columns[:4], columns[4] > 0, columns[5].round(), np.ones(500), nominal=(5,))
    measure = Score(features, 0.001)

    def oracle(child, parents):
        def logdet(nodes):
            block = np.vstack([np.empty((0, 500)), *map(features.of, nodes)])
            return np.linalg.slogdet(block @ block.T / 500 + RIDGE * np.eye(len(block)))[1]

        freedom = [max(1, len(features.of(child)) * len(features.of(node))) for node in parents]
        return 500 * (logdet(parents) - logdet([*parents, child])) - stats.chi2.isf(0.001, freedom).sum()

    for child in range(7):
        others = [node for node in range(7) if node != child]
        parents = [node for node in others if rng.random() < 0.4]
        family, base = measure(child, as_set(parents)), oracle(child, parents)
        gains = {node: oracle(child, [*parents, node]) - base for node in others if node not in parents}
        assert family.score == pytest.approx(base, abs=1e-3)
        assert list(family.ranking) == sorted((node for node in gains if gains[node] > 0), key=gains.get, reverse=True)
        losses = {node: base - oracle(child, list(set(parents) - {node})) for node in parents}
        assert list(family.needless) == sorted((node for node in losses if losses[node] < 0), key=losses.get)


def test_a_faint_link_on_many_rows_is_left_to_the_test(rng, monkeypatch):
    a, noise = rng.normal(size=(2, 50_000))
    features = features_of(a, 0.04 * a + noise)
    assert not Score(features, 0.001)(1, 0).ranking and screen(features, 1, [])[0] < 1e-6
    monkeypatch.setattr(score, "MAX_ROWS", 50_000)
    assert Score(features, 0.001)(1, 0).ranking


def test_a_family_is_kept_small_beside_the_rows_and_within_the_limit(rng, monkeypatch):
    columns = rng.normal(size=500) + 0.1 * rng.normal(size=(4, 500))
    assert Score(features_of(*columns), 0.01)(0, 0b10).ranking
    assert not Score(features_of(*columns[:, :30]), 0.5)(0, 0b10).ranking
    monkeypatch.setattr(score, "MAX_PARENTS", 1)
    assert not Score(features_of(*columns), 0.01)(0, 0b10).ranking


@pytest.mark.parametrize("seed", range(10))
def test_each_move_gains_what_it_says_and_keeps_to_the_knowledge(seed):
    rng = np.random.default_rng(seed)
    measure = Score(features_of(*linear_columns(rng, random_dag(rng, 7, 0.5), 7)), 0.001)
    knowledge = make_knowledge(range(7), [[0], [1, 2]], [(3, 4), (4, 5)], [(6, 3)])
    search = order.Order(measure, knowledge, rng)
    for node in rng.integers(7, size=30).tolist():
        if moves := list(search.moves(node)):
            move, before = moves[rng.integers(len(moves))], search.total()
            search._make(move)
            assert search.total() - before == pytest.approx(move.gain, abs=1e-6)
        arrows, place = as_arrows(search.parents), search.nodes.index
        assert all(place(a) < place(b) for a, b in {*arrows, (0, 1), (0, 2)})
        assert arrows & {(3, 4), (4, 5), (6, 3)} == {(6, 3)}


def total(measure, parents):
    return sum(measure(child, nodes).score for child, nodes in enumerate(parents))


def test_the_search_mostly_finds_the_best_of_all_graphs(rng):
    def best(measure):
        subsets = {nodes: [part for part in range(32) if part & nodes == part] for nodes in range(32)}
        return max(
            sum(max(measure(v, part).score for part in subsets[as_set(nodes[:i])]) for i, v in enumerate(nodes))
            for nodes in permutations(range(5))
        )

    measures = [Score(features_of(*linear_columns(rng, random_dag(rng, 5, 0.6), 5)), 0.001) for _ in range(20)]
    shortfalls = [
        best(measure) - total(measure, order.propose(measure, make_knowledge(range(5)))[0]) for measure in measures
    ]
    assert min(shortfalls) > -1e-6
    assert np.mean(np.array(shortfalls) < 1e-6) >= 0.9


def test_kicks_get_out_of_local_optima(rng, monkeypatch):
    measures = [Score(features_of(*linear_columns(rng, random_dag(rng, 12, 0.3), 12)), 0.001) for _ in range(12)]

    def totals():
        return np.array([total(measure, order.propose(measure, make_knowledge(range(12)))[0]) for measure in measures])

    kicked = totals()
    monkeypatch.setattr(order, "KICKS", 0)
    assert (kicked - totals()).max() > 10


@pytest.mark.parametrize("effect", [lambda a, b, e: a * b + e, lambda a, b, e: a + np.exp(b / 3) * e])
def test_the_screen_sees_a_product_and_a_spread(rng, effect):
    a, b, noise, *others = rng.normal(size=(13, 600))
    pvalues = screen(features_of(effect(a, b, noise), a, b, np.zeros(600), *others), 0, [1])
    assert pvalues[2] < 1e-8 and pvalues[3] == 1 and pvalues[4:].min() > 1e-4


def test_the_screen_sees_an_exclusive_or(rng):
    a, b, other = rng.integers(2, size=(3, 200))
    pvalues = screen(features_of(a ^ b, a, b, other, nominal=range(4)), 0, [1])
    assert pvalues[2] < 1e-8 and pvalues[3] > 1e-4


def judged(rng, truth, proposed, nodes, strength=1e-9, **known):
    """With d-separation in the true graph as the test."""
    dag = nx.empty_graph(nodes, nx.DiGraph)
    dag.add_edges_from(truth)

    def test(links):
        return [0.5 if nx.is_d_separator(dag, a, b, set(members(given))) else strength for a, b, given in links]

    features = features_of(*linear_columns(rng, truth, nodes, 2000))
    links = Judge(as_parents(proposed, nodes), features, make_knowledge(range(nodes), **known), test, 0.01).run()
    return {link[:2] for link in links}


def test_the_judge_drops_needless_edges_unless_they_are_required(rng):
    chain = {(0, 1), (1, 2), (2, 3)}
    assert judged(rng, chain, {*chain, (0, 2), (0, 3), (1, 3)}, 4) == chain
    assert judged(rng, chain, {*chain, (0, 2), (0, 3)}, 4, required=[(0, 3)]) == {*chain, (0, 3)}


def test_a_weak_edge_stays_only_where_many_pairs_are_joined(rng):
    assert judged(rng, {(0, 1)}, {(0, 1)}, 4, strength=0.009) == {(0, 1)}
    assert not judged(rng, {(0, 1)}, {(0, 1)}, 12, strength=0.009)


def test_a_weak_edge_between_siblings_goes_once_the_test_has_refuted_another_parent(rng):
    features, knowledge = features_of(*rng.normal(size=(5, 200))), make_knowledge(range(5))
    pvalues = dict.fromkeys(product([0, 4], [1, 2]), 1e-9) | {(1, 2): 0.005}

    def keeps(*proposed):
        def test(links):
            return [pvalues.get(link[:2], 0.5) for link in links]

        return (1, 2) in {link[:2] for link in Judge(as_parents(proposed, 5), features, knowledge, test, 0.01).run()}

    assert keeps(*pvalues) and keeps(*pvalues.keys() - {(4, 1)}, (3, 2))
    assert not keeps(*pvalues, (3, 2))


def test_the_judge_adds_missing_edges_that_are_strong_and_allowed(rng):
    truth, part = {(0, 3), (1, 3), (2, 3)}, {(0, 3)}
    known = {"tiers": [[0, 1, 2], [3]]}
    assert judged(rng, truth, part, 4, **known) == truth
    assert judged(rng, truth, part, 4, strength=0.009, **known) == part
    assert judged(rng, truth, part, 4, forbidden=[(1, 3)], **known) == truth - {(1, 3)}


def test_the_judge_exchanges_a_stand_in_for_the_true_parent(rng):
    truth = {(0, 1), (0, 2)}
    assert judged(rng, truth, {(0, 1), (1, 2)}, 3, strength=0.009, tiers=[[0, 1], [2]]) == truth


def test_the_judge_reverses_a_parent_that_was_taken_for_a_child(rng):
    assert judged(rng, {(2, 0), (2, 1)}, {(0, 1), (0, 2), (1, 2)}, 3) == {(0, 2), (2, 1)}


def test_the_judge_reverses_a_child_that_was_taken_for_a_parent(rng):
    truth, proposed = {(0, 2), (1, 2)}, {(0, 2), (2, 1), (0, 1)}
    assert judged(rng, truth, proposed, 3) == truth
    for known in {"required": [(2, 1)]}, {"forbidden": [(1, 2)]}, {"tiers": [[2], [1]]}:
        assert judged(rng, truth, proposed, 3, **known) == proposed


@pytest.mark.parametrize("seed", range(20))
def test_from_any_start_the_judge_ends_acyclic_and_within_the_knowledge(seed):
    rng = np.random.default_rng(seed)
    proposed = random_dag(rng, 7, 0.7)
    required, forbidden = proposed[:1], [arrow[::-1] for arrow in proposed[1:4]]
    tiers = [[node] for node in proposed[-1]]
    found = judged(rng, random_dag(rng, 7, 0.4), proposed, 7, tiers=tiers, required=required, forbidden=forbidden)
    assert nx.is_directed_acyclic_graph(nx.DiGraph([*found, proposed[-1]]))
    assert found.issuperset(required) and found.isdisjoint(forbidden)


@pytest.mark.parametrize("seed", range(150))
def test_compelled_arrows_are_those_that_the_whole_class_shares(seed):
    rng = np.random.default_rng(seed)
    arrows = random_dag(rng, 5, 0.7)
    required = [arrow for arrow in arrows if rng.random() < 0.1 * (seed % 3)]
    forbidden = [arrow[::-1] for arrow in arrows if rng.random() < 0.1 * (seed % 3)]

    def colliders(edges):
        joined = set(map(frozenset, edges))
        return {(a, b, c) for (a, b), (c, d) in permutations(edges, 2) if b == d and {a, c} not in joined}

    ways = product(*([arrow] if arrow in required else {arrow, arrow[::-1]} - set(forbidden) for arrow in arrows))
    alike = [
        way for way in ways if colliders(way) == colliders(arrows) and nx.is_directed_acyclic_graph(nx.DiGraph(way))
    ]
    assert compelled_arrows(arrows, make_knowledge(range(5), (), forbidden, required)) == set(arrows).intersection(
        *alike
    )


def test_a_tier_compels_an_arrow_through_a_column_that_is_in_none():
    knowledge = make_knowledge(range(3), [[0], [2]], required=[(2, 1)])
    assert compelled_arrows([(0, 1), (2, 1), (0, 2)], knowledge) == {(0, 1), (2, 1), (0, 2)}
    assert not compelled_arrows([(0, 1), (2, 1), (0, 2)], make_knowledge(range(3)))


def test_halves_keep_groups_stretches_and_counts_whole(rng):
    labels, time, counts = np.arange(200) % 20, rng.permutation(200), rng.integers(9, size=200)
    field = read_field("f", labels, False)
    rows, design = draw_half(Design(groups=field), 200, False, rng)
    assert np.unique(design.groups.values, return_counts=True)[1].tolist() == [10] * 10
    rows, design = draw_half(Design(time=replace(field, values=time)), 200, False, rng)
    assert np.unique(time[rows] // 20, return_counts=True)[1].tolist() == [20] * 5
    for design, series in (Design(), True), (Design(dated=True), False):
        assert len(np.unique(draw_half(design, 200, series, rng)[0] // 20)) == 5
    rows, design = draw_half(Design(counts=replace(field, values=counts)), 200, False, rng)
    assert design.counts.values.sum() == (counts.sum() + 1) // 2 and (design.counts.values <= counts[rows]).all()
    rows, _ = draw_half(Design(), 200, False, rng)
    assert len(rows) == 100 and len(np.unique(rows // 20)) == 10
