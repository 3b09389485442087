"""What a result says beside its two numbers."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from cmitest import CMITest, cmi_test

NULLS = {
    "guided": {},
    "blocks": {"shuffle": "blocks"},
    "groups": {"groups": np.arange(200) % 50},
    "local": {"shuffle": "local"},
}


def details(result):
    names = "score", "evidence", "direction", "shuffle", "at_floor", "reason", "n_samples", "k", "dropped"
    return *result, result.null_distribution.tolist(), *(getattr(result, name) for name in names)


@pytest.mark.parametrize("null", NULLS)
def test_the_score_decides_the_pvalue(df, null):
    result = CMITest(random_seed=0, **NULLS[null]).test(df, "x", "u", "z")
    counted = (1 + np.sum(result.null_distribution >= result.score)) / 101
    assert result.pvalue == (counted if null == "local" else pytest.approx(np.exp(-result.score)))
    assert (result.shuffle, result.at_floor, result.reason) == (null, False, None)
    assert (result.score == result.statistic) == (result.evidence == {}) == (null == "local")


@pytest.mark.parametrize("null", NULLS)
def test_only_the_papers_test_has_a_floor_and_the_statistic_is_the_same(df, null):
    result = CMITest(random_seed=0, **NULLS[null]).test(df, "x", "w", "z")
    assert result.at_floor == (null == "local")
    assert result.pvalue == 1 / 101 if result.at_floor else 0 < result.pvalue < 1e-4
    assert result.statistic == CMITest(shuffle="local").test(df, "x", "w", "z").statistic


@pytest.mark.parametrize(
    ("kind", "link"),
    [
        ("trend", lambda u, z, e: 0.4 * u + e),
        ("curve or spread", lambda u, z, e: 0.4 * u**2 + e),
        ("curve or spread", lambda u, z, e: np.exp(0.4 * u) * e),
        ("varies with Z", lambda u, z, e: 0.5 * u * z + e),
        ("any form", lambda u, z, e: np.sin(25 * u) + 0.3 * e),
    ],
)
def test_the_evidence_names_what_was_found(kind, link, rng):
    u, z, e = rng.normal(size=(3, 1000))
    evidence = cmi_test(u, z + link(u, z, e), z, random_seed=0).evidence
    assert set(evidence) == {"trend", "curve or spread", "varies with Z", "any form"}
    assert min(evidence, key=evidence.get) == kind
    assert 0 < evidence[kind] < 1e-3


@pytest.mark.parametrize("null", list(NULLS)[:-1])
def test_direction(df, null):
    tester = CMITest(random_seed=0, **NULLS[null])
    df = df.assign(down=-df.w, word=np.array(list("abc"))[np.digitize(df.w, [-1, 1])], steps=-df.w.round())
    found = [tester.test(df, "x", y, "z").direction for y in ("w", "down", "steps", "word", ["w", "u"])]
    assert found == [1, -1, -1, 0, 0]


@pytest.mark.parametrize(
    ("name", "levels", "direction"),
    [
        (lambda high: high, (False, True), 1),
        (lambda high: np.where(high, "yes", "no"), ("no", "yes"), 1),
        (lambda high: np.where(high, "high", "low"), ("high", "low"), -1),
        (lambda high: pd.Categorical(np.where(high, "high", "low"), ["low", "high"], True), ("low", "high"), 1),
    ],
    ids=["flag", "text", "text against its order", "ordered"],
)
@pytest.mark.parametrize("cut", [-1, 1])
def test_direction_runs_from_the_first_of_two_levels_to_the_second(df, name, levels, direction, cut):
    column = name(df.w > cut)
    as_x, as_y = cmi_test(column, df.x, df.z), cmi_test(df.x, column, df.z)
    assert (as_x.levels, as_x.direction) == ({"x": levels}, direction)
    assert (as_y.levels, as_y.direction) == ({"y": levels}, direction)


def test_only_a_side_of_two_names_has_levels(df):
    assert cmi_test(df.x, np.array(list("abc"))[df.index % 3]).levels == {}
    both = cmi_test(df.x > 0, np.where(df.w > 0, "a", "b"))
    assert (both.levels, both.direction) == ({"x": (False, True), "y": ("a", "b")}, -1)


def test_dropped_rows_are_counted_by_cause(df):
    assert CMITest().test(df, "x", "y", "z").dropped == {}
    messy = pd.concat([df.assign(y=df.y.mask(df.index < 7)), df[150:]])
    result = CMITest(nan_policy="omit").test(messy, "x", "y", "z")
    assert (result.n_samples, result.dropped) == (193, {"missing values": 7, "copies": 50})
    assert str(result.dropped) in repr(result)


@pytest.mark.parametrize("null", NULLS)
def test_changing_a_result_leaves_the_cached_answer(df, null):
    tester = CMITest(random_seed=0, **NULLS[null])
    result = tester.test(df, "x", "w", "z")
    expected = copy.deepcopy(details(result))
    result.score, result.evidence["trend"], result.dropped["copies"] = 0, 1, 9
    with pytest.raises(ValueError, match="read-only"):
        result.null_distribution[0] = 0
    assert details(tester.test(df, "x", "w", "z")) == expected


@pytest.mark.parametrize("null", list(NULLS)[:-1])
@pytest.mark.parametrize("x", ["x", "flag", "word", "count", ["x", "u"]], ids=str)
@pytest.mark.parametrize("y", ["y", "w", "sign"])
@pytest.mark.parametrize("z", [None, "z"])
def test_x_and_y_can_be_exchanged(df, null, x, y, z):
    words = np.array(list("abc"))[np.digitize(df.x, [-1, 1])]
    df = df.assign(flag=df.x > 0, word=words, count=df.x.round(), sign=df.w > 0)
    first, second = (CMITest(random_seed=0, **NULLS[null]).test(df, *pair, z) for pair in [(x, y), (y, x)])
    assert details(first)[1:] == details(second)[1:]


@pytest.mark.parametrize("null", NULLS)
def test_pickles_and_copies(df, null):
    result = CMITest(random_seed=0, **NULLS[null]).test(df, "x", "w", "z")
    for other in pickle.loads(pickle.dumps(result)), copy.deepcopy(result):
        assert details(other) == details(result)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (("one", "y", "z"), "X is constant"),
        (("y", "one", "z"), "Y is constant"),
        (("triple", "y", "z"), "X is a function of Z"),
        (("y", "triple", "z"), "Y is a function of Z"),
        (("triple", "shrunk", "z"), "is a function of Z"),
        (("treated", "y", "subject"), "X is a function of Z"),
        (("dose", "y", ["subject", "z"]), "X is a function of Z"),
        (("x", "y", "row"), "no two rows are alike in Z"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(df, question, cause, rng):
    subject = rng.integers(20, size=200)
    df = df.assign(one=1, triple=3 * df.z, shrunk=-0.4 * df.z, subject=subject, treated=subject % 2, row=range(200))
    df["dose"] = rng.normal(size=20)[subject]
    tester = CMITest(random_seed=0, categorical=["subject", "row"])
    result = tester.test(df, *question)
    assert result.pvalue == 1
    assert cause in result.reason
    assert cause in repr(result)
    assert tester.test_many(df, [question]).loc[0, ["pvalue", "reason"]].tolist() == [1, result.reason]
