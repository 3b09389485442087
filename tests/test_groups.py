"""Subjects, sites and trials."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.dependent_rows import TREATMENTS, scattered_subjects, trials
from benchmarks.methods import t_test_of_means, transfer_entropy_with_groups, with_groups
from cmitest import CMITest, InputError, cmi_test, transfer_entropy
from tests.rates import allowed, error, pvalues, rate


def test_subjects_in_any_order():
    assert rate(scattered_subjects, 200, test=with_groups) <= allowed(0.06, 200)
    assert rate(scattered_subjects, 30, 1.5, test=with_groups) > 0.9


@pytest.mark.parametrize("count", [20, 100])
@pytest.mark.parametrize("name", TREATMENTS)
def test_a_treatment_of_whole_groups(name, count):
    assert rate(TREATMENTS[name], 150, n=count, test=with_groups) <= allowed(0.06, 150)
    found, theirs = (rate(TREATMENTS[name], 100, 3.5, n=count, test=test) for test in (with_groups, t_test_of_means))
    assert found >= theirs - 0.1 - error(theirs - 0.1, 100)


def test_rare_flags_of_whole_groups():
    def model(n, coupling, rng):
        group = np.arange(n) // 100
        return *(rng.random((2, 30)) < 0.05)[:, group], None, group

    found = pvalues(model, 200, n=3000, test=with_groups)
    assert np.mean(found <= 0.05) <= allowed(0.05, 200)
    assert np.mean(found <= 0.001) <= allowed(0.002, 200)


def test_a_question_that_cannot_be_answered_still_names_the_groups(df):
    for x, cause in (np.ones(200), "X is constant"), (2 * df.z, "X is a function of Z"):
        result = cmi_test(x, df.y, df.z, groups=df.index % 20)
        assert (result.pvalue, result.shuffle) == (1, "groups")
        assert cause in result.reason


def test_trials_with_levels_of_their_own():
    assert rate(trials, 150, n=500, test=transfer_entropy_with_groups) <= allowed(0.06, 150)
    assert rate(trials, 30, 1.0, n=500, test=transfer_entropy_with_groups) > 0.9


def test_the_order_of_the_rows_leaves_the_evidence_of_a_trend(rng):
    x, y, _, groups = scattered_subjects(400, 1.0, rng)
    order = groups.argsort()
    first, second = (cmi_test(x[rows], y[rows], groups=groups[rows], random_seed=0) for rows in (slice(None), order))
    assert first.statistic == second.statistic
    assert first.evidence["trend"] == pytest.approx(second.evidence["trend"], rel=1e-3)


def test_groups_are_a_column_or_an_array_of_any_labels(df):
    codes = np.arange(200) % 23
    named = df.assign(subject=[f"s{22 - code}" for code in codes])
    expected = cmi_test(df.x, df.w, df.z, groups=codes, random_seed=0)
    assert expected.shuffle == "groups"
    for groups in ("subject", named.subject, codes.tolist(), codes / 7):
        assert CMITest(groups=groups, random_seed=0).test(named, "x", "w", "z") == expected
    table = CMITest(groups="subject", random_seed=0).test_many(named, [("x", "w", "z")])
    assert (table.pvalue[0], table.shuffle[0]) == (expected.pvalue, "groups")


def test_rows_without_a_group_are_missing(df):
    df = df.assign(subject=np.where(df.index < 20, np.nan, df.index % 30))
    with pytest.raises(InputError, match="'subject' has missing values"):
        CMITest(groups="subject").test(df, "x", "y")
    omitted = CMITest(groups="subject", nan_policy="omit", random_seed=0).test(df, "x", "y")
    assert omitted == CMITest(groups="subject", random_seed=0).test(df[20:], "x", "y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.arange(200) % 5}, "There are 5 groups.*at least 6"),
        ({"groups": np.arange(199)}, "199 labels for 200 rows"),
        ({"groups": np.zeros((200, 2))}, "1-D array"),
        ({"groups": "subject"}, "there is no 'subject'"),
        ({"groups": np.arange(200) % 20, "shuffle": "local"}, "takes rows as independent"),
    ],
)
def test_bad_groups(df, options, message):
    with pytest.raises(InputError, match=message):
        CMITest(**options).test(df, "x", "y")


@pytest.mark.parametrize("interleaved", [False, True])
def test_no_lag_crosses_a_group(interleaved, rng):
    groups = np.arange(12).repeat(rng.integers(1, 40, size=12))
    groups = rng.permutation(groups) if interleaved else groups
    source, target = rng.normal(size=(2, len(groups)))
    steps = [np.flatnonzero(groups == group) for group in dict.fromkeys(groups)]
    now, last, earlier = (
        np.concatenate([rows[2 - lag : max(len(rows) - lag, 0)] for rows in steps]) for lag in range(3)
    )
    expected = cmi_test(source[earlier], target[now], target[last], groups=groups[now], random_seed=0)
    result = transfer_entropy(source, target, lags=2, groups=groups, random_seed=0)
    assert (result, result.n_samples) == (expected, len(now))


def test_groups_in_another_order_than_the_rows_are_refused(df):
    groups = pd.Series(np.arange(len(df)) // 10).iloc[::-1]
    with pytest.raises(InputError, match="different orders"):
        cmi_test(df.x, df.y, groups=groups)
    with pytest.raises(InputError, match="different orders"):
        CMITest(groups=groups).test(df, "x", "y")
