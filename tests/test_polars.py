"""Polars frames give the answers that pandas frames do."""

import pandas as pd
import polars as pl
import pytest

from cmitest import CMITest, InputError, cmi_test
from tests.test_inputs import ask


@pytest.mark.parametrize(
    "convert",
    [
        lambda s: s,
        lambda s: s.astype("Int64"),
        lambda s: s.astype("Int64") > 0,
        lambda s: s.map("level {}".format, na_action="ignore"),
        lambda s: s.map(str, na_action="ignore").astype("category"),
        lambda s: pd.to_datetime(s, unit="D"),
        lambda s: pd.to_datetime(s, unit="D").dt.date,
        lambda s: pd.to_timedelta(s, unit="s"),
    ],
)
def test_polars(df, convert):
    df = df.assign(z=convert((5 * df.z).round().add(0.0).mask(df.index % 10 == 0)))
    other, options = pl.from_pandas(df).with_columns(unused=pl.lit([1, 2])), {"nan_policy": "omit", "random_seed": 1}
    expected = ask(df, z=["z", "u"], nan_policy="omit")
    assert ask(other, z=["z", "u"], nan_policy="omit") == expected
    assert cmi_test(other["x"], other["y"], other["z", "u"], **options) == expected[:2]
    assert CMITest(**options).test_many(other, [("x", "y", ["z", "u"])]).n_samples[0] == 180


def test_polars_that_cannot_be_read(df):
    with pytest.raises(InputError, match=r"got polars.LazyFrame. Call its collect"):
        ask(pl.from_pandas(df).lazy())
    with pytest.raises(InputError, match="'z' holds lists"):
        ask(pl.from_pandas(df).with_columns(z=pl.struct("u", "w")))


@pytest.mark.parametrize("origin", [0, 2**100])
def test_integers_of_128_bits(df, origin):
    df = df.assign(z=(5 * df.z).round().astype("Int64").mask(df.index % 10 == 0))
    wide = pl.Series([None if pd.isna(value) else origin + int(value) for value in df.z], dtype=pl.Int128)
    found = ask(pl.from_pandas(df).with_columns(z=wide), nan_policy="omit")
    assert found == pytest.approx(ask(df, nan_policy="omit"))
