"""Series, sorted tables and copied rows, with no option given."""

from functools import partial

import numpy as np
import pytest

from benchmarks import dependent_rows, models
from benchmarks.dependent_rows import LAGGED, ORDERS, REPEATED, SERIES, autoregress, in_order
from benchmarks.methods import finding, granger, ours, through_adapter, through_transfer_entropy, unwarned
from cmitest import cmi, cmi_test, transfer_entropy
from tests.rates import allowed, error, pvalues, rate


@pytest.mark.parametrize("name", SERIES | REPEATED)
def test_level_holds(name):
    """A series of categories looks like a sorted table, so it may need the warning."""
    test = unwarned if name == "binary_series" else ours
    assert rate((SERIES | REPEATED)[name], 150, n=300, test=test) <= allowed(0.07, 150)


def test_level_holds_in_a_declared_series_of_categories():
    assert rate(SERIES["binary_series"], 150, n=300, test=partial(ours, shuffle="blocks")) <= allowed(0.06, 150)


@pytest.mark.parametrize("name", ["no_z", "unrelated_z", "shared_season", "shared_trend"])
@pytest.mark.parametrize(
    "test",
    [
        through_adapter,
        partial(through_adapter, own_past=True),
        partial(through_transfer_entropy, history=0),
        partial(through_transfer_entropy, history=1),
    ],
    ids=["adapter", "adapter, own past", "history=0", "history=1"],
)
def test_level_holds_at_a_lag(name, test):
    assert rate(SERIES[name], 100, n=300, test=test) <= allowed(0.06, 100)


def test_level_holds_in_the_bootstrap_of_tigramite():
    from tigramite.data_processing import DataFrame

    from cmitest.adapters.tigramite import CMIknn

    def test(x, y, z, rng):
        frame, adapter = DataFrame(np.c_[x, y, z]), CMIknn(seed=rng)
        frame.bootstrap = {"boot_blocklength": 1, "random_state": rng}
        adapter.set_dataframe(frame)
        return adapter.run_test([(0, -1)], [(1, 0)], [(2, -1)], tau_max=1)[1]

    assert rate(models.ORDINARY["linear_3"], 150, n=300, test=test) <= allowed(0.06, 150)


def test_the_null_follows_the_order_of_the_rows_unless_it_is_forced(rng):
    x, y = autoregress(rng.normal(size=(400, 2))).T
    order = rng.permutation(400)
    assert cmi_test(x, y, random_seed=0).shuffle == "blocks"
    assert cmi_test(x[order], y[order], random_seed=0).shuffle == "guided"
    assert cmi_test(x, y, shuffle="guided").shuffle == "guided"
    assert cmi_test(x[order], y[order], shuffle="blocks").shuffle == "blocks"


@pytest.mark.parametrize("order", list(ORDERS)[1:])
def test_a_sorted_table_is_no_series(order):
    def changed(x, y, z, rng):
        results = [cmi_test(*arrays, random_seed=0) for arrays in ((x, y, z), in_order(order, x, y, z))]
        return results[1].shuffle == "blocks", *(result.pvalue <= 0.05 for result in results)

    series, before, after = pvalues(models.ORDINARY["linear_3"], 60, 0.5, test=changed).mean(axis=0)
    assert series <= allowed(0.015, 60)
    assert after >= before - error(before, 60)


def test_a_table_sorted_by_a_category_is_no_series():
    def model(n, coupling, rng):
        level = np.sort(rng.integers(5, size=n))
        return np.array(list("abcde"))[level], rng.normal(0, 2, 5)[level] + rng.normal(size=n), None

    series = pvalues(model, 60, test=lambda *asked: finding(*asked).shuffle == "blocks")
    assert series.mean() <= allowed(0.015, 60)


def test_a_lagged_curved_link_is_found(rng):
    source, target, other = autoregress(rng.normal(size=(600, 3))).T
    for t in range(2, 600):
        target[t] = 0.5 * target[t - 1] + source[t - 2] ** 2 + 0.5 * rng.normal()
    result = transfer_entropy(source, target, other, lags=2, random_seed=0)
    assert result.pvalue < 1e-4
    assert (result.n_samples, result.shuffle) == (598, "blocks")


def test_a_lagged_link_against_a_shared_driver_is_always_found():
    assert pvalues(LAGGED["falling, shared driver"], 20, 0.6, n=600, test=through_transfer_entropy).max() < 0.001


@pytest.mark.parametrize("name", ["rising", "falling"])
def test_a_linear_lagged_link_is_found_nearly_as_often_as_by_granger(name):
    found, theirs = (rate(LAGGED[name], 100, 0.2, n=300, test=test) for test in (through_transfer_entropy, granger))
    assert found >= theirs - 0.1 - error(theirs - 0.1, 100)


def test_copied_rows_do_not_hide_a_dependence():
    assert rate(dependent_rows.resampled, 30, 1.0) > 0.9


@pytest.mark.parametrize("copies", ["twice", "in runs", "resampled"])
def test_a_copy_is_not_evidence(df, rng, copies):
    rows = {"twice": np.arange(400) % 200, "in runs": np.arange(600) // 3, "resampled": rng.integers(200, size=200)}
    copied = df.iloc[rows[copies]]
    arrays, once = ((frame.x, frame.w, frame.z) for frame in (copied, copied.drop_duplicates()))
    result = cmi_test(*arrays, random_seed=0)
    assert (result, result.n_samples) == (cmi_test(*once, random_seed=0), len(once[0]))
    assert result.dropped == {"copies": len(copied) - len(once[0])}
    assert cmi(*arrays) == cmi(*once)
    assert cmi_test(*arrays, shuffle="local").n_samples == len(copied)


@pytest.mark.parametrize("levels", [2, 5, 12])
@pytest.mark.parametrize("link", [0, 1])
def test_rows_that_coincide_by_chance_count_in_full(levels, link, rng):
    x, noise, z = rng.integers(levels, size=(3, 1000))
    assert cmi_test(x, link * x + noise, z).n_samples == 1000


def test_blocks_keep_the_level_on_independent_rows():
    assert rate(models.ORDINARY["linear_3"], 150, test=partial(ours, shuffle="blocks")) <= allowed(0.06, 150)


def test_two_random_walks_with_correlated_steps(rng):
    steps = rng.normal(size=(3, 400))
    result = cmi_test((steps[0] + steps[1]).cumsum(), (steps[2] - steps[1]).cumsum(), random_seed=0)
    assert (result.shuffle, result.direction) == ("blocks", -1)
    assert result.pvalue < 1e-4
