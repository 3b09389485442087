"""Tables of frequencies."""

import numpy as np
import pandas as pd
import pytest

from cmitest import CMITest, InputError, cmi_test, markov_blanket, transfer_entropy


@pytest.fixture
def table(rng):
    """Survival follows the deck and the sex, but not the port."""
    cells = {"deck": list("ABC"), "port": ["east", "west"], "sex": ["f", "m"], "lived": [False, True]}
    frame = pd.MultiIndex.from_product(cells.values(), names=list(cells)).to_frame(index=False)
    chance = 0.2 + 0.4 * (frame.sex == "f") + 0.25 * (frame.deck == "A")
    return frame.assign(people=rng.poisson(100 * np.where(frame.lived, chance, 1 - chance)))


def expanded(table):
    return table.loc[table.index.repeat(table.people)].reset_index(drop=True)


@pytest.mark.parametrize("question", [("sex", "lived"), ("sex", "lived", "deck"), ("port", "lived", ["deck", "sex"])])
@pytest.mark.parametrize("shuffle", ["auto", "local"])
def test_the_answer_is_that_of_the_expanded_rows(table, question, shuffle):
    result = CMITest(counts="people", shuffle=shuffle, random_seed=0).test(table, *question)
    assert result == CMITest(shuffle=shuffle, random_seed=0).test(expanded(table), *question)
    assert (result.n_samples, result.dropped) == (table.people.sum(), {})


def test_counted_rows_are_not_taken_for_copies_or_a_series(df):
    result = cmi_test(df.x, df.y, df.z, counts=np.full(200, 3))
    assert (result.n_samples, result.dropped, result.shuffle) == (600, {}, "guided")


def test_counts_are_a_column_or_an_array_of_any_whole_numbers(table):
    expected = CMITest(counts="people", random_seed=0).test(table, "sex", "lived")
    assert expected.pvalue < 1e-20
    for counts in table.people, table.people.tolist(), 1.0 * table.people, table.people.astype("UInt8"):
        assert cmi_test(table.sex, table.lived, counts=counts, random_seed=0) == expected


def test_a_row_with_a_count_of_zero_is_absent(table):
    table = table.assign(people=table.people * (table.deck != "C"))
    first, second = (
        CMITest(counts="people", random_seed=0).test(rows, "deck", "lived") for rows in (table, table[table.people > 0])
    )
    assert (first, first.levels) == (second, second.levels)
    assert first.levels["x"] == ("A", "B")


def test_a_missing_value_drops_as_many_as_its_row_counts(table):
    table = table.assign(sex=table.sex.mask(table.index == 5))
    result = CMITest(counts="people", nan_policy="omit").test(table, "sex", "lived")
    assert result.dropped == {"missing values": table.people[5]}


def test_counts_are_no_candidate_for_a_blanket(table):
    assert set(markov_blanket(table, "lived", alpha=0.001, counts="people", random_seed=0).index) == {"sex", "deck"}


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([-1] + [5] * 23, "whole numbers from 0 up"),
        ([2.5] + [5] * 23, "not weights or shares"),
        ([np.nan] + [5] * 23, "none missing"),
        ("port", "whole numbers"),
        ([5] * 23, "23 values for 24 rows"),
        ([0] * 24, "0 usable rows"),
        ([2**62] * 24, "more than the limit"),
    ],
)
def test_bad_counts(table, counts, message):
    with pytest.raises(InputError, match=message):
        CMITest(counts=counts).test(table, "sex", "lived")


def test_lags_take_no_counts(df):
    with pytest.raises(InputError, match="Leave out counts"):
        transfer_entropy(df.x, df.y, counts=np.ones(200))
