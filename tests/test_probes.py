"""The stages of the default test that follow the fit, each against the oracle; and the constants against their page."""

import re
from itertools import permutations, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import dependent_rows, links, models
from benchmarks.methods import finding
from cmitest._core import default
from cmitest._rows.sums import permutation_sums
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of
from cmitest._runtime.arrays import aligned
from cmitest._runtime.vector import LANES
from cmitest._statistics import covariance, neighbours, probes, tables, tails
from cmitest._statistics.bias import bias_bound
from cmitest._statistics.cells import Cells, divide, scattered, weighted_z
from cmitest._statistics.features import make_features
from tests import oracle

SEEDS = st.integers(0, 999)


def many_levels(n, coupling, rng):
    codes, z = np.arange(n) % 40, rng.normal(size=n)
    return pd.Categorical(rng.permutation(codes)), z + rng.normal(size=n), z


def grouped(n, coupling, rng):
    labels, z = rng.integers(25, size=n), rng.normal(size=(n, 2))
    return *(rng.normal(size=(2, 25))[:, labels] + z[:, 0] ** 2 + models.noises(n, coupling, rng)), z, labels


# A model, and what its fit must be like if it is to reach the code that it is here for.
CASES = {
    "no Z": (models.model(0, lambda z, e: e), lambda fit: fit.cells is not None),
    "idle Z": (models.ORDINARY["unrelated"], lambda fit: not fit.x[0].explained),
    "a spread": (models.ORDINARY["spread"], lambda fit: fit.x[0].spread is not None),
    "a rough fit": (models.HARD["fast_sine"], lambda fit: oracle.bias_bound(fit.x[0].t, fit.y[0].t, 1, 0) != 0),
    "too rough to fit": (models.model(1, lambda z, e: np.sin(50 * z[:, 0]) + 0.5 * e), lambda fit: biased_nearby(fit)),
    "rounded": (models.ORDINARY["rounded"], lambda fit: fit.x[0].discrete),
    "a category": (models.MIXED["categorical_x"], lambda fit: len(fit.x + fit.y) == 4),
    "many levels": (many_levels, lambda fit: len(fit.x + fit.y) == tuning.INDICATORS),
    "a mean for each value": (models.MIXED["categorical_z"], lambda fit: fit.cells.max() == 2),
    "a table": (models.MIXED["all_categorical"], lambda fit: tables.table_probe(fit) is not None),
    "fixed effects": (models.CONFOUNDED["50_idle_levels"], lambda fit: fit.basis.absorbed > 0),
    "groups": (grouped, lambda fit: len(fit.basis.whitening.groups) > 0),
    "a series": (dependent_rows.series(1, lambda z, e: e, 0.25), lambda fit: fit.rows.name == "blocks"),
    "a prewhitened series": (dependent_rows.SERIES["common_driver"], lambda fit: fit.hat.persistence > 0),
}


def donors_within(near, n, count):
    """`[shuffle, row]`: the product's local shuffles, found by having it shuffle the numbers of the rows."""
    versions, found = aligned((n, LANES), np.int16), []
    for first in range(0, count + 1, LANES):
        versions[:] = (rows := np.arange(n, dtype=np.int16))[:, None]
        neighbours._shuffle(rows, rows.astype(np.int32), near, neighbours._pool(), first, versions)
        found += list(versions.T.copy())
    return np.array(found[1 : count + 1])


def observed(model, rng, n=250, **options):
    """What the product finds, with its fit, and the cells and shuffles that it drew."""
    x, y, z, *labels = model(n, 0.3, rng)
    with (
        patch.object(default, "make_features", wraps=make_features) as features,
        patch.object(neighbours, "_deviate", wraps=neighbours._deviate) as views,
    ):
        found = finding(
            x, y, z, rng, n_shuffle=70, stop_after=70, **options, **({"groups": labels[0]} if labels else {})
        )
    fit = features.call_args_list[0].args[0]
    if not views.called:
        return found, fit, None
    of_x, of_y, _, cells, _, near, _ = views.call_args_list[1].args
    parts, ties = np.split(cells.order, cells.bounds[1:-1]), [of_x.argsort(), of_y.argsort()]
    return found, fit, oracle.Draws(parts, donors_within(near, n, 70), ties)


def apart_and_chain(fit):
    apart = scattered(fit, fit.rows.apart(*fit.values))
    return apart, divide(apart, weighted_z(fit), 1).order


def biased_nearby(fit):
    return abs(oracle.nearby_bias(fit.x[0].values, fit.y[0].values, apart_and_chain(fit)[1])) > 0


def assert_same_features(fit):
    block, families = make_features(fit)
    for side, role in enumerate((fit.x, fit.y)):
        for name, expected in oracle.features(fit, role).items():
            found = [block[f.first : f.last, : fit.basis.n] for f in families if (f.side, f.name) == (side, name)]
            for a, b in zip(found, expected, strict=True):
                np.testing.assert_allclose(a, b, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("name", CASES)
def test_the_features_and_the_pvalue_are_the_oracles(name, rng):
    model, is_as_meant = CASES[name]
    found, fit, draws = next(run for run in (observed(model, rng) for _ in range(30)) if is_as_meant(run[1]))
    assert_same_features(fit)
    expected = oracle.all_probes(fit, apart_and_chain(fit)[1], draws)
    by_kind = {kind: oracle.cauchy([p for p in expected if p.kind == kind]) for kind in {p.kind for p in expected}}
    assert found.evidence == pytest.approx(by_kind, rel=1e-5, abs=0)
    assert found.pvalue == pytest.approx(oracle.cauchy(expected), rel=1e-5, abs=0)


def test_a_side_of_two_columns(rng):
    fit = observed(links.FURTHER["two_columns"], rng)[1]
    assert_same_features(fit)
    apart, chain = apart_and_chain(fit)
    found = covariance.covariance_probes(fit, make_features(fit), apart).probes
    expected = oracle.covariance_probes(fit, chain)[0]
    np.testing.assert_allclose(np.sort(np.exp(found.log_p)), sorted(p.pvalue for p in expected), rtol=1e-5)
    np.testing.assert_allclose(np.sort(found.weights), sorted(p.weight for p in expected))


@pytest.mark.parametrize("name", ["a spread", "fixed effects", "groups", "a series", "a prewhitened series"])
def test_sums_and_variances_of_skewed_features(name, rng):
    fit = observed(CASES[name][0], rng, n=203, **({"shuffle": "blocks"} if "series" in name else {}))[1]
    vectors = (rng.lognormal(size=(5, 203)) + rng.lognormal(size=203)) @ oracle.residual_maker(fit.basis).T
    pairs, leverage = np.array(list(permutations(range(5), 2))), oracle.leverages(fit.basis)
    expected = zip(*(oracle.sum_of(*vectors[pair], fit, leverage) for pair in pairs), strict=True)
    for found, each in zip(fit.rows.sums(block_of(vectors, 203), pairs, fit.hat), expected, strict=False):
        np.testing.assert_allclose(found.T, each, rtol=1e-7)


@pytest.mark.parametrize("sizes", [[6], [4, 1, 3]])
def test_the_variance_in_cells_is_that_of_all_permutations(sizes, rng):
    cells = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    n, members = len(cells), oracle.dummies([(cells, 1.0)], len(cells))
    f, g = oracle.least_squares_residuals(members, rng.lognormal(size=(n, 2))).T
    every = [f[np.concatenate(rows)] @ g for rows in product(*(permutations(np.flatnonzero(m)) for m in members.T))]
    assert permutation_sums(block_of([f, g], n), np.array([[0, 1]]), cells).variances == pytest.approx([np.var(every)])


@given(st.floats(-30, 30), st.floats(0.01, 100), st.floats(-3, 3), st.floats(-1, 20))
def test_the_saddlepoint_deviance(z, variance, skew, kurtosis):
    kappa = np.array([variance, skew * variance**1.5, kurtosis * variance**2])
    found = tails.deviances(np.array([z]), kappa[:, None])[0]
    assert found == pytest.approx(oracle.saddlepoint_deviance(z, kappa), rel=1e-6, abs=1e-6)
    assert found <= z * z + 1e-6


@pytest.mark.parametrize(("mean", "count"), [(0.01, 2), (0.5, 6), (5, 15), (100, 140)])
def test_the_deviance_of_rare_events_is_poissons(mean, count):
    found = tails.deviances(np.array([(count - mean) / mean**0.5]), np.full((3, 1), float(mean)))
    assert found == pytest.approx([2 * (count * np.log(count / mean) - count + mean)], rel=1e-6)


def test_a_chi_square_tail_does_not_underflow():
    values = np.array([0.5, 30.0, 1000.0, 5000.0])
    found = tails.log_chi_square_tail(values, np.ones(4))
    np.testing.assert_allclose(found, np.log(2) + stats.norm.logsf(np.sqrt(values)), rtol=1e-6)


@given(st.integers(1, 60), st.floats(0.5, 10), st.floats(-0.9, 0.9), SEEDS)
def test_the_bias_bound(terms, size, rho, seed):
    rng = np.random.default_rng(seed)
    x, y = np.split(size * rng.normal(size=terms) + rng.normal(size=(5, terms)), [2])
    expected = [[oracle.bias_bound(a, b, 300, rho) for b in y] for a in x]
    np.testing.assert_allclose(bias_bound(x, y, 300, rho), expected, atol=1e-12)


@given(st.integers(2, 600), st.integers(1, 40), st.integers(0, 3), st.sampled_from([0, 9]), SEEDS)
def test_cells_are_small_and_refine_those_that_they_came_from(n, most, width, digits, seed):
    rng = np.random.default_rng(seed)
    before = Cells(rng.permutation(n), np.array([0, n // 2, n]))
    after = divide(before, rng.normal(size=(width, n)).round(digits), most)
    assert np.diff(after.bounds).max() <= most
    assert set(after.bounds) >= set(before.bounds)
    assert sorted(after.order[: n // 2]) == sorted(before.order[: n // 2])
    assert sorted(after.order) == list(range(n))


def test_cells_follow_the_widest_coordinate(rng):
    wide = rng.permutation(256)
    cells = divide(Cells(np.arange(256), np.array([0, 256])), np.array([rng.random(256), wide]), 16)
    assert all(np.ptp(part) == len(part) - 1 for part in np.split(wide[cells.order], cells.bounds[1:-1]))


def test_local_shuffles_are_uniform_and_independent_between_cells():
    donors = donors_within(Cells(np.arange(7), np.array([0, 4, 5, 7])), 7, 5000)
    found, counts = np.unique(donors, axis=0, return_counts=True)
    assert found.tolist() == [[*a, 4, *b] for a, b in product(permutations(range(4)), permutations((5, 6)))]
    assert stats.chisquare(counts).pvalue > 1e-3


@given(st.integers(3, 700), st.sampled_from([0.5, 3.0, 10.0]), SEEDS)
def test_box_counts(n, k, seed):
    rng = np.random.default_rng(seed)
    x, y, cells = rng.permutation(n), rng.permutation(n), Cells(rng.permutation(n), np.array([0, n // 3, n]))
    parts, ring, places = np.split(cells.order, [n // 3]), np.empty(n, np.int16), np.empty(n, np.int32)
    neighbours._rank_within(x.argsort(), y.argsort(), cells, np.empty(n, np.int32), np.empty(2, np.int64), ring, places)
    versions, boxes = aligned((n, LANES), np.int16), [neighbours._box(len(part), k) for part in parts]
    versions[places] = ring[:, None]
    reaches = np.array([box[:2] for box in boxes])
    neighbours._sum_logs(cells.bounds, reaches, versions, np.empty(LANES), found := np.zeros(LANES))
    np.testing.assert_allclose(found, sum(oracle.sum_of_log_counts(x[part], y[part], k) for part in parts), atol=1e-9)
    assert len(parts[1]) * boxes[1][2] == pytest.approx(oracle.free_mean(len(parts[1]), k))


def test_the_mean_under_free_shuffles_is_exact():
    every = [oracle.sum_of_log_counts(np.array(x), np.arange(6), 3) for x in permutations(range(6))]
    assert 6 * neighbours._box(6, 3)[2] == pytest.approx(np.mean(every))


def g_and_moments(x, y, z):
    return tables.g_and_moments(stats.contingency.crosstab(z, x, y).count)


@given(st.integers(4, 400), st.integers(2, 3), st.integers(1, 2), SEEDS)
def test_g_and_its_moments(n, levels, cells, seed):
    rng = np.random.default_rng(seed)
    x, y, z = (rng.choice(count, n, p=rng.dirichlet(np.ones(count))) for count in (levels, 2, cells))
    assert g_and_moments(x, y, z) == pytest.approx(oracle.g_and_moments(x, y, z), rel=1e-5, abs=1e-9)


def test_the_mean_of_g_is_that_of_all_permutations():
    x, y, z = np.array([[0, 0, 0, 1, 1, 2], [0, 1, 1, 0, 1, 1], [0] * 6])
    every = [g_and_moments(np.array(each), y, z)[0] for each in set(permutations(x))]
    assert g_and_moments(x, y, z)[1] == pytest.approx(np.mean(every))


@pytest.mark.parametrize("last", [1, 2])
def test_the_variance_of_g_is_exact_for_one_rare_event(last):
    x, y, z = np.array([[0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 1, 1, last], [0] * 7])
    every = [g_and_moments(np.roll(x, shift), y, z)[0] for shift in range(7)]
    assert g_and_moments(x, y, z)[2] == pytest.approx(np.var(every))


@given(st.lists(st.tuples(st.sampled_from(probes.KINDS), st.floats(0.001, 1), st.floats(1e-200, 1)), min_size=1))
def test_cauchys_rule(given_probes):
    score, evidence = probes.combine([probes.Probes.of(kind, weight, [np.log(p)]) for kind, weight, p in given_probes])
    assert score == pytest.approx(-np.log(oracle.cauchy(given_probes)))
    assert evidence.keys() == {kind for kind, _, _ in given_probes}
    for kind, pvalue in evidence.items():
        assert pvalue == pytest.approx(oracle.cauchy([p for p in given_probes if p[0] == kind]), rel=1e-6, abs=0)


def test_the_score_goes_on_rising_where_the_pvalue_underflows():
    for log_p in -600.0, -700.0, -5000.0:
        score = probes.combine([probes.Probes.of(probes.TREND, 1.0, [log_p, -1.0])])[0]
        assert score == pytest.approx(-log_p - np.log(2))


PAGE = (Path(__file__).parents[1] / "docs" / "method.md").read_text(encoding="utf-8")


def test_the_page_gives_every_constant():
    rows = dict(re.findall(r"^\| `([A-Z_]+)` \| (.*?) \|", PAGE, re.MULTILINE))
    constants = {name: value for name, value in vars(tuning).items() if name.isupper()}
    assert rows.keys() == constants.keys()
    for name in rows.keys() - {"WEIGHTS"}:
        assert [float(each) for each in rows[name].split(",")] == np.ravel(constants[name]).tolist(), name


def test_the_page_gives_every_weight():
    rows = re.findall(r"^\| ([a-z ]+) \| ([a-z ]+) \| ([\d.]+) \|", PAGE, re.MULTILINE)
    assert {(a, b): float(weight) for a, b, weight in rows} == tuning.WEIGHTS
