import numpy as np
import pandas as pd
import pytest

from cmitest import CMITest, InputError, markov_blanket
from cmitest._api import blanket

STRICT = {"alpha": 0.001, "random_seed": 0}
BLANKET = {"curved", "kind", "child", "spouse"}


@pytest.fixture
def family(rng):
    frame = pd.DataFrame(rng.normal(size=(600, 7)), columns=["curved", "spouse", "child", "y", "proxy", "heir", "idle"])
    frame["kind"] = rng.choice(["a", "b", "c"], 600)
    frame["y"] += frame.curved**2 + 2 * (frame.kind == "b")
    frame["child"] += frame.y + 2 * frame.spouse
    frame["proxy"] += frame.curved
    frame["heir"] += frame.child
    return frame


def test_parents_child_and_spouse_are_found(family):
    found = markov_blanket(family, "y", **STRICT)
    assert set(found.index) == BLANKET
    assert found.score.is_monotonic_decreasing
    np.testing.assert_allclose(found.pvalue_adjusted, 7 * found.pvalue)
    for label in BLANKET:
        assert found.pvalue[label] == CMITest(random_seed=0).test(family, label, "y", BLANKET - {label}).pvalue


def test_a_column_chosen_early_is_dropped_when_redundant(rng):
    a, b, c, noise, error = rng.normal(size=(5, 800))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "total": a + b + c + 0.7 * error, "y": a + b + c + noise})
    assert set(markov_blanket(frame, "y", **STRICT).index) == {"a", "b", "c"}


def test_only_one_of_two_copies_is_chosen(df):
    assert len(markov_blanket(df[["x", "w"]].assign(again=2 * df.x), "w", **STRICT)) == 1


def test_the_number_of_candidates_is_allowed_for(rng):
    sizes = [len(markov_blanket(pd.DataFrame(rng.normal(size=(100, 41))), 0, random_seed=0)) for _ in range(20)]
    assert np.count_nonzero(sizes) <= 5  # 1 is expected, and 17 at a level of 0.05 for each


def test_threads_and_the_order_of_columns_change_nothing(family):
    expected = markov_blanket(family, "y", n_jobs=1, **STRICT)
    pd.testing.assert_frame_equal(markov_blanket(family.iloc[:, ::-1], "y", n_jobs=2, **STRICT), expected)


def test_a_categorical_target_in_polars(family):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(family[["kind", "y", "idle"]].to_dict("list"))
    assert list(markov_blanket(frame, "kind", **STRICT).index) == ["y"]


def test_gaps(family, rng):
    frame = family.mask(rng.random(family.shape) < 0.03)
    with pytest.raises(InputError, match="nan_policy='omit'"):
        markov_blanket(frame, "y")
    with pytest.warns(UserWarning, match="'blank' could not be tested"):
        found = markov_blanket(frame.assign(blank=np.nan), "y", nan_policy="omit", **STRICT)
    assert set(found.index) == BLANKET


def test_groups_are_no_candidate(df):
    found = markov_blanket(df.assign(site=df.w.rank() // 2), "w", groups="site", **STRICT)
    assert found.shuffle.to_dict() == {"x": "groups"}


def test_one_bar_counts_every_step(df, capsys):
    markov_blanket(df, "w", progress=True, **STRICT)
    bars = capsys.readouterr().err
    assert bars.count("\n") == 1
    assert "100%" in bars.split("\r")[-1]


def test_the_search_stops_at_its_limit(family, monkeypatch):
    monkeypatch.setattr(blanket, "MAX_CHOSEN", 2)
    with pytest.warns(UserWarning, match="limit of 2 columns"):
        assert len(markov_blanket(family, "y", **STRICT)) == 2


@pytest.mark.parametrize(
    ("change", "target", "options", "message"),
    [
        (lambda f: f, "Y", {}, "Did you mean 'y'"),
        (lambda f: f, ["x", "y"], {}, "one column"),
        (lambda f: f, "y", {"alpha": 5}, "between 0 and 1"),
        (lambda f: f, "y", {"alpha": 0.01, "shuffle": "local"}, "Raise n_shuffle to 800"),
        (lambda f: f, "y", {"groups": [1, 2]}, "2 labels for 200 rows"),
        (lambda f: f[["y"]], "y", {}, "there are 0"),
        (lambda f: f.head(3), "y", {}, "3 usable rows"),
        (lambda f: f.assign(y=1), "y", {}, "'y' is constant"),
        (lambda f: f.assign(id=[f"row{i}" for i in f.index]), "y", {}, "'id' has 200 distinct"),
        (lambda f: pd.DataFrame(np.zeros((5, 10_002))), 0, {}, "1 to 10,000 columns"),
    ],
)
def test_bad_input(df, change, target, options, message):
    with pytest.raises(InputError, match=message):
        markov_blanket(change(df), target, **options)
