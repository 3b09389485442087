"""Sorted and designed tables, and the warning for when the data cannot say what the rows are."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectFdr

from benchmarks import hard_cases, models
from benchmarks.dependent_rows import autoregress
from benchmarks.methods import f_test, finding, ours, unwarned
from cmitest import CMITest, RowOrderWarning, cmi_test, learn_graph, markov_blanket
from cmitest.adapters.sklearn import score_func
from tests.rates import allowed, error, pvalues, rate

pytestmark = pytest.mark.filterwarnings("error::cmitest.RowOrderWarning")


def expanded_table(rng):
    """Rows listed cell by cell, from counts."""
    cells = np.indices((2, 2, 4)).reshape(3, -1)
    lived, sex, _ = cells.repeat(rng.poisson(np.where(cells[0] == cells[1], 150, 50)), axis=1)
    return np.array(["f", "m"])[sex], lived > 0, None


def trial_by_arm(rng):
    arm, event = np.array([[0, 0, 1, 1], [1, 0, 1, 0]]).repeat([60, 170, 15, 210], axis=1)
    return arm > 0, event > 0, None


def binned_heights(rng):
    parent, noise = rng.normal(size=(2, 900))
    parent, child = np.round(2 * np.array([parent, 0.5 * parent + noise]))
    order = np.lexsort((-parent, child))
    return parent[order], child[order], None


def rising_within_groups(rng):
    size = np.sort(rng.normal(30, 7, (4, 50))).ravel()
    return (size + rng.normal(0, 0.5, 200)).round(1), (0.4 * size + rng.normal(0, 0.5, 200)).round(1), None


def listed_by_region(rng):
    region, (z, noise) = np.sort(rng.integers(4, size=3000)), rng.normal(size=(2, 3000))
    return np.array(list("nwse"))[region], np.exp(z + 0.5 * (region == 2) + noise), z.round(1)


def daily_cycle(rng):
    hour = np.arange(2400) % 24
    return 10 * autoregress(rng.normal(size=2400), 0.995) + 3 * np.sin(np.pi * hour / 12), hour, None


@pytest.mark.parametrize(
    "table", [expanded_table, trial_by_arm, binned_heights, rising_within_groups, listed_by_region, daily_cycle]
)
def test_a_plain_link_is_found_with_no_warning(table, rng):
    assert cmi_test(*table(rng), random_seed=0).pvalue < 1e-4


@pytest.mark.parametrize("model", list(hard_cases.LINKS), ids=lambda model: model.__name__)
def test_designed_tables_have_the_power_of_the_textbook_test(model):
    n = hard_cases.LINKS[model]
    target = 0.99 if model is hard_cases.postcode_and_region else rate(model, 20, n=n, test=f_test) - 0.1
    assert rate(model, 20, n=n) >= target - error(target, 20)


def test_features_listed_by_class_are_all_selected(rng):
    kind = np.arange(3).repeat(60)
    features = np.array([[0, 1, 2], [2, 0, 1], [0, 2, 0], [5, 3, 0]]).T[kind] + rng.normal(size=(180, 4))
    assert SelectFdr(score_func(random_seed=0)).fit(features, kind).get_support().all()


@pytest.mark.parametrize("name", hard_cases.DEPENDENT)
def test_faint_memory_brings_no_unwarned_rejection(name):
    assert rate(hard_cases.DEPENDENT[name], 100, n=500, test=unwarned) <= allowed(0.08, 100)


@pytest.fixture
def spells(rng):
    """Four flags in long spells, which agree beyond chance over the rows but not over the spells."""
    lengths = rng.integers(60, 140, 12)
    flags = {"a": "010101010101", "b": "011001010110", "c": "010110100101", "d": "100101011001"}
    return pd.DataFrame({name: np.repeat([on == "1" for on in flag], lengths) for name, flag in flags.items()}).pipe(
        lambda frame: frame ^ (rng.random(frame.shape) < 0.03)
    )


def test_the_warning_gives_both_pvalues_and_points_at_the_caller(spells):
    independent, series = (cmi_test(spells.a, spells.b, shuffle=s, random_seed=0).pvalue for s in ("guided", "blocks"))
    assert independent <= 0.05 < series
    with pytest.warns(RowOrderWarning, match=f"p = {independent:.2g} if the table.*p = {series:.2g} if") as caught:
        assert cmi_test(spells.a, spells.b, random_seed=0).pvalue == independent
    assert [warning.filename for warning in caught] == [__file__]


def test_a_cached_answer_warns_again(spells):
    tester = CMITest(random_seed=0)
    for _ in range(2):
        with pytest.warns(RowOrderWarning):
            tester.test(spells, "a", "b")


def test_what_is_declared_brings_no_warning(spells):
    n = len(spells)
    declared = [{"time": np.arange(n)}, {"counts": np.ones(n)}, {"groups": np.arange(n) // 100}, {"shuffle": "local"}]
    nulls = [CMITest(**options).test(spells, "a", "b").shuffle for options in declared]
    assert nulls == ["blocks", "guided", "groups", "local"]
    assert CMITest().test(spells.set_axis(pd.date_range("2000", periods=n)), "a", "b").shuffle == "blocks"


def test_a_verdict_that_holds_either_way_brings_no_warning(spells, rng):
    assert cmi_test(spells.a, spells.a ^ (rng.random(len(spells)) < 0.05)).pvalue < 1e-6


def test_independent_rows_seldom_bring_a_warning():
    doubted = pvalues(models.ORDINARY["linear_3"], 200, 0.35, test=lambda *asked: finding(*asked).doubt is not None)
    assert doubted.mean() <= allowed(0.005, 200)


@pytest.mark.parametrize(
    "call",
    [
        lambda df: CMITest(random_seed=0).test_many(df, [("a", "b"), ("a", "c"), ("a", "d")]),
        lambda df: markov_blanket(df, "a", random_seed=0),
        lambda df: learn_graph(df, random_seed=0),
    ],
    ids=["batch", "blanket", "graph"],
)
def test_many_doubtful_questions_warn_once_in_each_call(spells, call):
    assert sum(finding(spells.a, spells[other], None, 0).doubt is not None for other in "bcd") > 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(spells)
        call(spells)
    assert [warning.category for warning in caught] == [RowOrderWarning] * 2


STEADY = {name: models.ORDINARY[name] for name in ("linear_8", "interaction", "spread", "binary", "rounded")}
STEADY |= {name: models.MIXED[name] for name in ("categorical_x", "rare_levels", "all_categorical")}


@pytest.mark.parametrize("name", STEADY)
def test_a_pvalue_hardly_moves_with_the_seed_or_the_order_of_independent_rows(name):
    """Only the neighbour test draws random numbers, and it has little weight."""

    def spread(x, y, z, rng):
        orders = (rng.permutation(len(x)) for _ in range(4))
        found = [ours(*(role.take(rows, axis=0) for role in (x, y, z)), rng, shuffle="guided") for rows in orders]
        return max(found) / min(found), min(found) < 0.02 and max(found) > 0.1

    ratios, turned = pvalues(STEADY[name], 12, 0.4, test=spread).T
    assert np.median(ratios) < 1.25
    assert turned.mean() <= allowed(0.005, 12)


def test_the_seed_moves_only_the_evidence_of_any_form(df):
    first, second = (cmi_test(df.x, df.y, df.z, random_seed=seed).evidence for seed in range(2))
    assert first | {"any form": 0} == pytest.approx(second | {"any form": 0})


def test_a_sort_key_that_leaves_only_noise_needs_no_warning(rng):
    stage = np.arange(180) // 60
    assert cmi_test(stage, 4 * stage + rng.normal(size=180)).pvalue < 1e-6
