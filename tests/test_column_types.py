"""Arrow's types, and others that NumPy lacks, give the answers of the plain numbers or text that they stand for."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.test_inputs import ask

LEVELS = ["none", "low", "fair", "high", "top"]  # not in alphabetical order


@pytest.fixture
def codes(df):
    """From 0 to 4 as z rises, with gaps."""
    return [None if row % 10 == 0 else int(code) for row, code in enumerate(pd.qcut(df.z, 5, labels=False))]


def arrow(array):
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


def objects(convert):
    return lambda codes: pd.Series([None if code is None else convert(code) for code in codes], dtype=object)


def dictionary(codes, ordered):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), LEVELS, ordered=ordered)


NUMBERS = {
    "duration": lambda codes: arrow(pa.array(codes, pa.duration("s"))),
    "ordered dictionary": lambda codes: arrow(dictionary(codes, True)),
    "in chunks": lambda codes: arrow(pa.chunked_array([dictionary(codes[:9], True), dictionary(codes[9:], True)])),
    "timedelta objects": objects(datetime.timedelta),
    "unsigned integers": objects(lambda code: 2**63 + code),
    "wide integers": objects(lambda code: 2**100 + code),
}
CATEGORIES = {
    "dictionary": lambda codes: arrow(dictionary(codes, False)),
    "string view": lambda codes: arrow(pa.array(dictionary(codes, False).to_pylist(), pa.string_view())),
}


@pytest.mark.parametrize("kind", NUMBERS | CATEGORIES)
def test_types(df, codes, kind):
    options = {"z": ["z", "u"], "nan_policy": "omit"}
    as_numbers, as_text = (
        ask(df.assign(z=np.array(codes, float)), categorical=named, **options) for named in (None, "z")
    )
    assert as_numbers != pytest.approx(as_text)
    found = ask(df.assign(z=(NUMBERS | CATEGORIES)[kind](codes)), **options)
    assert found == pytest.approx(as_numbers if kind in NUMBERS else as_text)


def test_wide_integers_stay_apart_as_categories(df, codes):
    wide = objects(lambda code: code and 2**100 + code)(codes)
    options = {"nan_policy": "omit", "categorical": "z"}
    assert ask(df.assign(z=wide), **options) == ask(df.assign(z=np.array(codes, float)), **options)
