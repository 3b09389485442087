"""Rows that are declared a series, by `time` or by an index of dates."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.dependent_rows import autoregress
from benchmarks.methods import ours
from cmitest import CMITest, InputError, cmi_test, markov_blanket, transfer_entropy
from tests.rates import allowed, rate

DAYS = pd.date_range("2020-01-01", periods=300)


@pytest.fixture
def series(rng):
    return pd.DataFrame(autoregress(rng.normal(size=(300, 3))), columns=list("xyz")).assign(day=DAYS)


def ask(df, **options):
    return CMITest(random_seed=0, **options).test(df, "x", "y", "z")


@pytest.mark.parametrize("key", ["day", "x", "y", "z"])
@pytest.mark.parametrize("ascending", [True, False])
def test_the_sort_order_of_the_table_is_moot(series, key, ascending):
    result = ask(series.sort_values(key, ascending=ascending), time="day")
    assert (result, result.shuffle) == (ask(series, shuffle="blocks"), "blocks")


@pytest.mark.parametrize(
    "time",
    [DAYS, DAYS.tz_localize("UTC"), DAYS - DAYS[9], list(range(-5, 295)), np.arange(300) / 12, np.arange(300) ** 2],
    ids=["dates", "zoned", "durations", "list", "fractions", "uneven"],
)
def test_only_the_order_of_the_times_counts(series, time):
    assert cmi_test(series.x, series.y, series.z, time=time, random_seed=0) == ask(series, time="day")


def test_time_restores_the_level_of_a_shuffled_series():
    def model(n, coupling, rng):
        time = rng.permutation(n)
        return *autoregress(rng.normal(size=(n, 2)))[time].T, None, time

    assert rate(model, 200, test=lambda x, y, z, time, rng: ours(x, y, z, rng, time=time)) <= allowed(0.06, 200)
    assert rate(model, 50, test=lambda x, y, z, time, rng: ours(x, y, z, rng)) > 0.25


@pytest.mark.parametrize(("units", "null"), [(3, "blocks"), (20, "groups")])
def test_a_panel_in_any_order(series, units, null, rng):
    panel = series.assign(unit=np.arange(300) // (300 // units), step=np.arange(300) % (300 // units))
    expected = ask(panel, groups="unit", time="step")
    assert (expected.shuffle, expected.n_samples) == (null, 300)
    for rows in panel.sort_values("step"), panel.iloc[::-1], panel.sample(frac=1, random_state=rng):
        assert ask(rows, groups="unit", time="step").pvalue == pytest.approx(expected.pvalue)


def test_lags_follow_the_time(series, rng):
    mixed = series.sample(frac=1, random_state=rng)
    expected = transfer_entropy(series.x, series.y, random_seed=0)
    assert transfer_entropy(mixed.x, mixed.y, time=mixed.day, random_seed=0) == expected


def test_batches_and_searches_follow_the_time(series, rng):
    mixed = series.assign(z=series.y + 0.3 * series.z).sample(frac=1, random_state=rng)
    table = CMITest(time="day", random_seed=0).test_many(mixed, [("x", "y", "z")])
    assert (table.pvalue[0], table.shuffle[0]) == (ask(mixed, time="day").pvalue, "blocks")
    assert markov_blanket(mixed, "y", alpha=0.001, time="day", random_seed=0).shuffle.to_dict() == {"z": "blocks"}


def test_rows_with_gaps_close_up(series):
    gappy = series.assign(x=series.x.mask(series.index % 10 == 3))
    assert ask(gappy.iloc[::-1], time="day", nan_policy="omit") == ask(gappy.dropna(), time="day")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": np.arange(300) // 2}, "repeats an earlier value in 150 rows.*groups"),
        ({"time": np.r_[np.nan, 1:300]}, "missing in 1 rows"),
        ({"time": DAYS.where(DAYS.day > 1), "nan_policy": "omit"}, "missing in 10 rows"),
        ({"time": ["early", "late"] * 150}, "numbers or dates"),
        ({"time": np.arange(299)}, "299 values for 300 rows"),
        ({"time": "date"}, "there is no 'date'"),
        ({"time": "day", "shuffle": "guided"}, "takes rows as independent"),
        ({"time": "day", "shuffle": "local"}, "takes rows as independent"),
        ({"time": "day", "counts": np.ones(300)}, "does not go with counts"),
    ],
)
def test_bad_times(series, options, message):
    with pytest.raises(InputError, match=message):
        ask(series, **options)


@pytest.mark.parametrize("index", [DAYS, DAYS[::-1], DAYS.to_period()], ids=["dates", "newest first", "periods"])
def test_a_sorted_index_of_dates_declares_a_series(series, index):
    flags = (series[["x", "y", "z"]] > 0).set_axis(index)  # undeclared, categories are no series
    expected = ask(flags, shuffle="blocks")
    assert ask(flags) == cmi_test(flags.x, flags.y, flags.z, random_seed=0) == expected
    assert (ask(flags).shuffle, ask(flags, shuffle="guided").shuffle) == ("blocks", "guided")


def test_an_unsorted_index_of_dates_declares_nothing(series, rng):
    mixed = series.sample(frac=1, random_state=rng)
    assert ask(mixed.set_index("day")) == ask(mixed)
