"""Awkward tables and arguments."""

import datetime
import inspect
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import cmitest
from cmitest import CMITest, InputError, cmi, cmi_test, transfer_entropy

pytestmark = pytest.mark.filterwarnings("error")

TRANSFORMS = ["rank", "uniform", "standardize"]


def ask(df, x="x", y="y", z="z", **options):
    result = CMITest(random_seed=1, **options).test(df, x, y, z)
    return (*result, *result.null_distribution)


def assert_alike(df, other, **options):
    """For the same table in other units. Rounding orders tied residuals, which moves the neighbour test a little."""
    first, second = (CMITest(random_seed=1, **options).test(frame, "x", "y", "z") for frame in (df, other))
    assert (first.statistic, first.n_samples) == (second.statistic, second.n_samples)
    assert first.pvalue == pytest.approx(second.pvalue, rel=0.15)
    assert first.evidence | {"any form": 0} == pytest.approx(second.evidence | {"any form": 0}, rel=1e-5)
    assert ask(df, shuffle="local", **options) == ask(other, shuffle="local", **options)


@pytest.mark.parametrize(
    "index", [pd.date_range("2020", periods=200), np.arange(200)[::-1] * 3, np.zeros(200), list("ab") * 100]
)
def test_only_an_index_of_dates_counts_and_frame_unchanged(df, index):
    other = df.set_axis(index)
    before = other.copy()
    assert ask(other) == ask(df, shuffle="blocks" if isinstance(index, pd.DatetimeIndex) else "auto")
    pd.testing.assert_frame_equal(other, before)


def test_unused_columns_have_no_effect(df):
    other = df.assign(text=list(map(str, range(200))), gaps=np.nan, u=1e7 * df.u)
    assert ask(pd.concat([other, df.u], axis=1)) == ask(df)


@pytest.mark.parametrize("labels", [[5, 0, 2], [("a", 1), ("a", 2), ("b", 1)], ["age", "a", "ge"]])
@pytest.mark.parametrize("wrap", [lambda label: label, lambda label: {label}, lambda label: [label]])
def test_labels(df, labels, wrap):
    assert ask(df[["x", "y", "z"]].set_axis(pd.Index(labels), axis=1), *map(wrap, labels)) == ask(df)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_order_within_a_role_does_not_matter(df, transform):
    df = df.assign(a=df.z.round(), b=3 * df.z.round(), c=df.u > 0)
    first = ask(df, ["x", "w"], "y", ["z", "a", "b", "c"], transform=transform)
    assert ask(df, ["w", "x"], "y", ("c", "b", "z", "a"), transform=transform) == pytest.approx(first, rel=1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda s, t=t: s.astype(t)
            for t in ["int16", "float32", "Int64", "Float32", "int64[pyarrow]", "double[pyarrow]"]
        ),
        lambda s: s.astype(object),
        lambda s: s.map(Decimal),
        lambda s: s + 2**62,
        lambda s: pd.to_datetime(s, unit="D"),
        lambda s: pd.to_datetime(s, unit="D", utc=True),
        lambda s: pd.to_timedelta(s, unit="s"),
        lambda s: s.map(lambda days: datetime.date(2000, 1, 1) + datetime.timedelta(days)),
        lambda s: s.map(lambda days: datetime.date(9999, 12, 31) - datetime.timedelta(int(s.max()) - days)),
        lambda s: s.map(lambda days: datetime.datetime(1500, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(days)),
        lambda s: pd.Series(np.datetime64("9000-01-01", "s") + 86400 * s.to_numpy()),
        lambda s: pd.to_datetime(s, unit="D").astype("date32[pyarrow]"),
        lambda s: pd.to_datetime(s, unit="D").dt.to_period("D"),
        lambda s: pd.to_datetime(s, unit="D").dt.to_period("D").astype(object),
        lambda s: pd.to_datetime(s + 100, unit="m").dt.time,
    ],
)
def test_ordered_dtypes(df, convert):
    whole = (10 * df).round().astype(int)
    assert_alike(whole.apply(convert), whole)


def test_ordered_categories_are_their_codes(df):
    ordered = (10 * df).round().apply(lambda s: pd.Categorical(s, ordered=True))
    assert ask(ordered) == ask(ordered.apply(lambda s: s.cat.codes))
    assert ask(ordered, shuffle="local") == ask((10 * df).round(), shuffle="local")


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", "category", "string", "string[pyarrow]", object])
def test_categorical_dtypes(df, dtype):
    assert ask((df > 0).astype(dtype)) == ask(df > 0)


@pytest.mark.parametrize("transform", ["rank", "standardize"])
def test_renaming_levels_changes_nothing(df, transform):
    codes = df.rank().floordiv(51).astype(int)  # levels of nearly equal counts, some the same
    named = codes.map(lambda code: "dacb"[code])
    expected = ask(codes, categorical=["x", "y", "z"], transform=transform)
    assert ask(named, transform=transform) == expected
    assert ask(3 - codes, categorical=["x", "y", "z"], transform=transform) == expected
    assert (
        cmi_test(named.x, codes.y, codes[["z"]], categorical=["y", "z[0]"], transform=transform, random_seed=1)
        == expected[:2]
    )


def test_arrays_of_any_layout(df):
    data = np.asfortranarray(df.to_numpy())
    data.flags.writeable = False
    assert cmi_test(data[:, 0], data[:, 1].tolist(), data[:, 2:3], random_seed=1) == ask(df)[:2]


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("change", [lambda v: v * 1e300, lambda v: v * 1e-300, lambda v: v + 1e12])
def test_scale_and_origin(df, transform, change):
    df = (df * 1024).round() / 1024  # values that adding 1e12 keeps exactly
    assert ask(change(df), transform=transform) == pytest.approx(ask(df, transform=transform), rel=1e-6)
    assert_alike(change(df), df, transform=transform)


def test_increasing_functions(df):
    warped = df.assign(x=np.exp(df.x), y=df.y**3, z=np.arctan(df.z))
    assert ask(warped)[0] == ask(df)[0]
    assert ask(warped, shuffle="local") == ask(df, shuffle="local")


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_constants(df, transform):
    df = df.assign(c=3.0, trend=np.arange(200), word="a")
    assert ask(df, "c", "trend", transform=transform)[:2] == ask(df, "trend", "word", None)[:2] == (0, 1)
    assert cmi(df.c, df.trend, transform=transform) == 0
    assert ask(df, z=["z", "c", "word"], transform=transform) == ask(df, transform=transform)
    assert ask(df, z="c", transform=transform) == ask(df, z=None, transform=transform)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("z", [None, "z"])
def test_a_copy_gets_a_tiny_pvalue(df, transform, z):
    for x in (df.x, df.x.round(), df.x > 0):
        statistic, pvalue, *_ = ask(df.assign(x=x, y=x.copy()), z=z, transform=transform)
        assert np.isfinite(statistic)
        assert pvalue < 1e-9
        assert ask(df.assign(x=x, y=x.copy()), z=z, transform=transform, shuffle="local")[1] == 1 / 101


@pytest.mark.parametrize("dtype", ["float64", "Float64", "Int64", "double[pyarrow]", "string", "category", object])
def test_missing_values(df, dtype):
    df = df.assign(z=df.z.round().mask(df.index % 10 == 0).astype(dtype), u=np.nan)
    with pytest.raises(InputError, match=r"'z' has missing values \(NaN\) in 20 of 200 rows.*omit"):
        ask(df)
    assert ask(df, nan_policy="omit") == ask(df[df.z.notna()])
    assert CMITest(nan_policy="omit").test(df, "x", "y", "z").n_samples == 180


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: days.dt.to_period("D"),
        lambda days: days.dt.date,
        lambda days: days.dt.time,
        lambda days: days.dt.tz_localize("Asia/Tokyo"),
        lambda days: days.astype("timestamp[s][pyarrow]"),
        lambda days: days - days.min(),
    ],
)
def test_missing_times(df, convert):
    steps = (10 * df.z).round().add(100).mask(df.index % 10 == 0)
    times = convert(pd.to_datetime(steps * 86401, unit="s"))
    assert_alike(df.assign(z=times), df.assign(z=steps), nan_policy="omit")


@pytest.mark.parametrize("dtype", ["U", "S", object])
@pytest.mark.parametrize("shape", [(200,), (200, 1)])
def test_masked_text_is_missing(df, dtype, shape):
    words, hidden = np.where(df.z > 0, "high", "low").astype(dtype), (df.u > 1).to_numpy()
    masked = cmi_test(df.x, df.y, np.ma.array(words, mask=hidden).reshape(shape), nan_policy="omit", random_seed=1)
    assert masked == cmi_test(df.x[~hidden], df.y[~hidden], words[~hidden], random_seed=1)
    assert masked.n_samples == (~hidden).sum()


@pytest.mark.parametrize("call", [cmi_test, cmi, transfer_entropy])
@pytest.mark.parametrize(
    "index",
    [
        range(200),
        pd.date_range("2020", periods=200),
        np.arange(200) // 4,
        pd.MultiIndex.from_product([list("ab"), range(100)]),
    ],
)
def test_the_same_labels_in_another_order_are_refused(df, call, index):
    df = df.set_axis(index)
    other = df.sort_values("u")
    for arrays in [(df.x, other.y), (df.x, df.y, other[["z"]]), (df.x.to_numpy(), df[["y"]], other.z)]:
        with pytest.raises(InputError, match=r"same index labels in different orders.*reindex.*to_numpy"):
            call(*arrays)


def test_other_labels_are_paired_by_position(df):
    expected = cmi(df.x.to_numpy()[1:], df.y.to_numpy()[:-1])
    assert cmi(df.x[1:], df.y[:-1]) == expected
    days = pd.date_range("2020", periods=199, tz="UTC")
    assert cmi(df.x[1:].set_axis(days), df.y[:-1].set_axis(days.tz_convert("Asia/Tokyo"))) == expected
    assert cmi(df.x[1:].set_axis(days), df.y[:-1]) == expected


def test_too_large_an_x_is_refused_before_any_work(df, monkeypatch):
    monkeypatch.setattr("cmitest._data.table.MAX_X_VALUES", 399)
    with pytest.raises(InputError, match="X is limited to 399 values"):
        ask(df, ["x", "w"])
    assert ask(df.assign(w=1), ["x", "w"]) == ask(df)
    assert ask(df.assign(z=df.z[1:]), ["x", "w"], nan_policy="omit") == ask(df[1:], ["x", "w"])


def test_masked_values_are_missing(df):
    assert cmi_test(np.ma.masked_greater(df.x.to_numpy(), 2), df.y, nan_policy="omit").n_samples == (df.x <= 2).sum()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (("xx", "y", "z"), "The x variables 'xx' are not all in the DataFrame.*Did you mean 'x'"),
        (("x", {"Y"}, "z"), "The y variables .* are not all in the DataFrame.*Did you mean 'y'"),
        (("x", "y", ["z", 7]), "The z conditioning set variables .* no 7. The columns are 'x', "),
        (("x", "y", ["x"]), "'x' is in both X and Z"),
        ((set(), "y", "z"), "X is empty"),
        (("x", None, "z"), "Y is empty"),
        (("x", "y", [["z"]]), "flat list"),
        (("x", "y", "u"), "'u' occurs more than once"),
        (("x", "y", "infinite"), "'infinite' contains infinity"),
        (("x", "y", "id"), "'id' has 200 distinct text values.*identifiers"),
        (("x", "y", "commas"), "'commas' has .* decimal commas"),
        (("x", "y", "marked"), r"numbers stored as text .* beside '\?'"),
        (("x", "y", "dates"), "dates stored as text.*to_datetime"),
        (("x", "y", "complex"), "is complex"),
        (("x", "y", "lists"), "holds lists"),
    ],
)
def test_bad_questions(df, question, message):
    df = pd.concat([df, df.u], axis=1).assign(
        infinite=np.inf,
        id=[f"row{i}" for i in range(200)],
        commas=df.z.map(lambda v: f"{v:.3f}".replace(".", ",")),
        marked=["?"] + [str(i % 40) for i in range(199)],
        dates=pd.date_range("2020", periods=200).astype(str),
        complex=1j,
        lists=[[1]] * 200,
    )
    with pytest.raises(InputError, match=message):
        ask(df, *question, nan_policy="omit")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": "ranks"}, "transform must be one of 'rank', "),
        ({"shuffle": "free"}, "shuffle must be one of"),
        ({"nan_policy": "drop"}, "nan_policy must be one of"),
        *(({"k": k}, "k must be a fraction") for k in (0, -1, 2.5, np.nan, np.inf, "5", True)),
        ({"k": 200}, "not below the 200 usable rows"),
        ({"n_shuffle": 0}, "n_shuffle must be a whole number, 1 or more"),
        ({"n_shuffle": 10**9}, "limited to"),
        ({"n_shuffle_nbrs": 1}, "its own neighbour"),
        ({"stop_after": 0}, "stop_after must"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"random_seed": -1}, "random_seed must"),
        ({"categorical": ["zz"]}, "The categorical variables"),
    ],
)
def test_bad_options(df, options, message):
    with pytest.raises(InputError, match=message):
        CMITest(**options).test(df, "x", "y", "z")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([1, 2, 3], [3, 1, 2]), "3 usable rows"),
        (([[1, 2], [3]], range(2)), "same length"),
        ((range(9), range(8)), "x has 9, y has 8"),
        ((np.ones((9, 2, 2)), range(9)), "one or two dimensions"),
        ((np.ones((9, 2000)), range(9)), "limit of 1,000"),
        ((np.zeros(6_000_000, bool),) * 2, "limit of 5,000,000"),
        ((np.arange(10_200_000).reshape(-1, 600), range(17_000)), "X is limited"),
    ],
)
def test_bad_arrays(arrays, message):
    with pytest.raises(InputError, match=message):
        cmi_test(*arrays)


def test_an_array_is_not_a_table():
    with pytest.raises(InputError, match="use cmi_test"):
        CMITest().test(np.ones((9, 2)), 0, 1)


@pytest.mark.parametrize("option", ["k", "transform", "n_jobs", "n_shuffle", "random_seed", "stop_after"])
def test_an_error_carries_its_option(df, option):
    with pytest.raises(ValueError) as caught:
        CMITest(**{option: "bad"}).test(df, "x", "y")
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), restored.option, str(restored)) == (InputError, option, str(caught.value))


def test_byte_order_does_not_matter(df):
    codes = df.x.round().to_numpy(int)
    native, swapped = (
        cmitest.cmi_test(each, df.y, categorical="x", random_seed=0) for each in (codes, codes.astype(">i8"))
    )
    assert native == swapped


@pytest.mark.parametrize("name", cmitest.__all__)
def test_public_signatures_can_be_inspected(name):
    """Editors and notebooks ask for them, which evaluates the annotations."""
    public = getattr(cmitest, name)
    for function in filter(inspect.isfunction, [public, *getattr(public, "__dict__", {}).values()]):
        assert isinstance(inspect.signature(function), inspect.Signature)
