"""Whatever the columns, there is an answer. `test_other_builds.py` runs this again with bounds checks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmitest import cmi_test

KINDS = {
    "normal": lambda base, rng: rng.normal(size=len(base)),
    "duplicate": lambda base, rng: base,
    "all but a duplicate": lambda base, rng: base + 1e-9 * rng.normal(size=len(base)),
    "square": lambda base, rng: base**2,
    "binary": lambda base, rng: base > np.median(base),
    "censored": lambda base, rng: np.maximum(base, 0),
    "sorted": lambda base, rng: np.arange(len(base)),
    "one odd row": lambda base, rng: np.arange(len(base)) == 1,
    "constant": lambda base, rng: np.ones(len(base)),
    "counts": lambda base, rng: rng.poisson(1, len(base)),
    "text": lambda base, rng: rng.choice(list("abc"), len(base)),
    "many levels": lambda base, rng: pd.Categorical(rng.integers(len(base) // 2, size=len(base))),
    "huge": lambda base, rng: 1e300 * rng.normal(size=len(base)),
    "tiny": lambda base, rng: 1e-300 * rng.normal(size=len(base)),
    "outlier": lambda base, rng: np.where(np.arange(len(base)) == 2, 1e100, base),
    "heavy tails": lambda base, rng: rng.standard_cauchy(len(base)) ** 3,
}
kinds = st.sampled_from(list(KINDS))


@pytest.mark.filterwarnings("error", "ignore::cmitest.RowOrderWarning")
@pytest.mark.parametrize("null", ["auto", "guided", "blocks", "local", "groups"])
@settings(max_examples=100)
@given(
    n=st.sampled_from([4, 5, 7, 12, 63, 64, 65, 200]) | st.integers(4, 200),
    x=st.lists(kinds, min_size=1, max_size=5),
    y=st.lists(kinds, min_size=1, max_size=3),
    z=st.lists(kinds, min_size=1, max_size=6),
    width=st.sampled_from([0, 1, 2, 3, 8, 100]),
    transform=st.sampled_from(["rank", "standardize"]),
    seed=st.integers(0, 9999),
)
def test_any_mix_of_columns_gets_a_finite_answer(null, n, x, y, z, width, transform, seed):
    rng = np.random.default_rng(seed)
    n = max(n, 6) if null == "groups" else n
    base = rng.normal(size=n).cumsum()
    roles = [
        pd.DataFrame({i: KINDS[kind](base, rng) for i, kind in enumerate(role)}) for role in (x, y, np.resize(z, width))
    ]
    options = {"shuffle": null}
    if null == "groups":
        options = {"groups": np.r_[:6, rng.integers(rng.integers(1, n), size=n - 6)]}
    result = cmi_test(*roles, transform=transform, n_shuffle=20, random_seed=seed, **options)
    assert np.isfinite([result.statistic, result.score, *result.null_distribution]).all()
    assert all(0 < pvalue <= 1 for pvalue in (result.pvalue, *result.evidence.values()))
