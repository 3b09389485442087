"""The effect size: its kernel against the oracle, its answers against known values, and its inputs."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import digamma

from benchmarks import known_sizes
from cmitest import CMITest, EffectSize, InputError, effect_size, plot_pairs
from cmitest._api.many import SIZE_COLUMNS
from cmitest._knn.pointwise import pointwise_cmi
from cmitest._rows import units
from cmitest._rows.groups import Groups
from cmitest._rows.independent import Independent
from cmitest._statistics.size.information import Information, surprisal
from cmitest._statistics.size.interval import interval
from tests import naive

CASES = {f"{case.family}: {case.name}": case for case in known_sizes.CASES}


def linked(rng, n=1000, nats=0.3):
    z, a, e = rng.normal(size=(3, n))
    return z + a, known_sizes.correlated(nats, a, e) - z, z


def ends(size):
    return size.nats, size.low, size.high


def runs(kind, n):
    rows = np.arange(n)
    if kind == "groups":
        return np.array([rows // 90 * 90, np.minimum(rows // 90 * 90 + 90, n)])
    return np.array([np.maximum(rows - kind, 0), np.minimum(rows + kind + 1, n)])


@pytest.mark.parametrize("kind", [0, 3, 50, "groups"])
@pytest.mark.parametrize(("dx", "dy", "dz", "k"), [(1, 1, 0, 1), (1, 1, 2, 8), (3, 2, 1, 70)])
def test_terms_match_the_oracle(rng, dx, dy, dz, k, kind):
    n, barred = 400, runs(kind, 400)
    x, y, z = (rng.normal(size=(width, n)) for width in (dx, dy, dz))
    hidden = (barred[0, :, None] <= np.arange(n)) & (np.arange(n) < barred[1, :, None])

    def distances(*parts):
        return np.where(hidden, np.inf, naive.distances(*parts))

    radius = np.sort(distances(x, y, z), axis=1)[:, [k - 1]]
    in_z, in_xz, in_yz = (digamma(1 + (distances(*parts) < radius).sum(axis=1)) for parts in [[z], [x, z], [y, z]])
    terms = pointwise_cmi(x, y, z, k, barred, threads=2)
    np.testing.assert_allclose(terms, digamma(k) + in_z - in_xz - in_yz, atol=1e-9)
    if kind == 0:
        assert terms.mean() == pytest.approx(naive.statistic(x, y, z, k))


@pytest.mark.parametrize("law", [stats.norm(), stats.laplace(), stats.gamma(3), stats.t(5)], ids=lambda d: d.dist.name)
def test_surprisal_gives_the_entropy(rng, law):
    values = law.rvs(20_000, random_state=rng)
    found = surprisal(stats.zscore(values), 1).mean() + math.log(values.std() * math.sqrt(2 * math.pi))
    assert found == pytest.approx(law.entropy(), abs=0.03)


@pytest.mark.parametrize(
    "name",
    [
        "linear Z: 2 columns, 0",
        "tight Z: 2 columns, 0.8",
        "curved Z: 2 columns, 0.15",
        "idle Z: 20 columns, 0.15",
        "changes with Z: sign, 2 columns",
        "changes with Z: sign by their sum, 5 columns",
        "categorical X: 4 levels, shift 1, 3 columns",
        "both binary: log odds ratio 1.5",
        "curves and spread: sine",
        "curves and spread: spread",
        "curves and spread: tanh of X itself",
        "several columns: 2 and 2, 0.5",
        "several columns: 5 and 1, 0",
        "series: AR(0.9), 0",
        "series: AR(0.5), 0.4",
        "groups: of 10, sharing 0.5, 0.4",
        "groups: of 20, sharing 0.9, 0",
    ],
)
def test_known_sizes(rng, name):
    case, repeats = CASES[name], 30
    truth, draws = case.truth(), (case.draw(rng, 1000) for _ in range(repeats))
    sizes = [effect_size(x, y, z, n_jobs=1, random_seed=0, **options) for x, y, z, options in draws]
    errors = np.array([size.nats for size in sizes]) - truth
    assert abs(errors.mean()) < max(0.02, 0.08 * truth) + 3 * stats.sem(errors)
    assert sum(size.low <= truth <= size.high for size in sizes) >= stats.binom.ppf(0.001, repeats, 0.92)
    assert np.mean([size.high - size.low for size in sizes]) < 8 * errors.std()


def test_a_link_that_no_regression_finds(rng):
    a, e = rng.normal(size=(2, 5000))
    y = rng.choice([-1, 1], 5000) * a + 0.5 * e
    halves = 0.5 * (np.eye(400) + np.eye(400)[::-1])
    truth = 0.5 * math.log(5) - known_sizes.mixture_information(halves, known_sizes.NODES, 0.5)
    assert effect_size(a, y).nats == pytest.approx(truth, abs=0.06)


@pytest.mark.parametrize("grouped", [False, True])
def test_subsamples_agree_with_the_whole(rng, monkeypatch, grouped):
    x, y, z = linked(rng, 6000)
    options = {"groups": rng.integers(300, size=6000)} if grouped else {}
    whole = effect_size(x > 0, y, z, random_seed=0, **options)
    monkeypatch.setattr(units, "PART_ROWS", 200)
    parts = effect_size(x > 0, y, z, random_seed=0, **options)
    assert 0 < abs(parts.nats - whole.nats) < 0.025


def test_subsamples_bar_the_same_rows(rng):
    groups = rng.integers(20, size=2000)
    shared = stats.zscore(rng.normal(size=20)[groups])[None]
    whole = Groups(groups.astype(np.int32)).units(shared, shared)
    parts, _ = whole.subsamples(rng)
    assert len(parts) > 1
    assert sorted(np.concatenate([rows for rows, _ in parts])) == list(range(2000))
    for rows, barred in parts:
        labels = groups[whole.order][rows]
        np.testing.assert_array_equal(barred, [labels.searchsorted(labels), labels.searchsorted(labels, "right")])


def test_what_leaves_the_answer_alone(rng):
    x, y, z = linked(rng, 3000)
    size = effect_size(x, y, z, n_jobs=1, random_seed=5)
    assert effect_size(x, y, z, n_jobs=2, random_seed=5, k=7, n_shuffle=9, progress=True) == size
    assert ends(effect_size(y, x, z, random_seed=5)) == ends(size)
    assert effect_size(1e6 * x + 3, y / 7, z, random_seed=5).nats == pytest.approx(size.nats, abs=0.005)


@pytest.mark.parametrize("shuffle", ["auto", "local"])
def test_copied_rows_are_not_evidence(rng, shuffle):
    data = linked(rng, 400)
    copied = effect_size(*(np.tile(values, 3) for values in data), shuffle=shuffle, random_seed=0)
    assert copied == effect_size(*data, random_seed=0)
    assert copied.dropped == {"copies": 800}


def test_dependent_rows_widen_the_interval(rng):
    x, y, z, _ = CASES["series: AR(0.9), 0.4"].draw(rng, 2000)
    rows, series = effect_size(x, y, z, shuffle="guided"), effect_size(x, y, z)
    groups = effect_size(x, y, z, groups=np.arange(2000) // 50)
    assert (rows.shuffle, series.shuffle, groups.shuffle) == ("guided", "blocks", "groups")
    assert min(series.high - series.low, groups.high - groups.low) > 1.3 * (rows.high - rows.low)


def test_confidence_level(rng):
    data = linked(rng)
    narrow, wide = (effect_size(*data, level, random_seed=0) for level in (0.5, 0.99))
    assert wide.low < narrow.low < narrow.nats == wide.nats < narrow.high < wide.high
    assert wide.slope_low < narrow.slope_low < narrow.slope == wide.slope < narrow.slope_high < wide.slope_high


@pytest.mark.parametrize("level", [0, 1, 95, True, "0.95", None, math.nan])
def test_bad_confidence_level(rng, level):
    with pytest.raises(InputError, match="confidence_level must lie between 0 and 1"):
        effect_size(*linked(rng, 50), level)


@pytest.mark.parametrize(("nats", "correlation"), [(-0.01, 0), (0, 0), (-math.log(0.8), 0.6), (50, 1)])
def test_correlation(nats, correlation):
    assert EffectSize(nats, nats, nats, 0.95, 100).correlation == pytest.approx(correlation)


def test_nothing_to_estimate(rng):
    x, y, z = linked(rng, 200)
    for question, cause in [
        ((np.ones(200), y, z), "X is constant"),
        ((x, np.ones(200)), "Y is constant"),
        ((2 * z, y, z), "X is a function of Z"),
        ((y, 2 * z, z), "Y is a function of Z"),
        ((x, y, pd.Series(range(200), dtype="category")), "no two rows are alike in Z"),
    ]:
        size = effect_size(*question)
        assert size.reason == f"Nothing could be estimated: {cause}."
        assert np.isnan([size.nats, size.low, size.high, size.correlation]).all()


KINDS = {
    "numbers": lambda values: values,
    "heavy tails": lambda values: np.sinh(3 * values),
    "rounded": lambda values: values.round(1),
    "counts": lambda values: np.floor(np.exp(values / 2)),
    "many zeros": lambda values: np.maximum(values, 0),
    "binary": lambda values: values > 0,
    "text": lambda values: np.array(list("cadb"))[np.digitize(values, [-1, 0, 1])],
}


@pytest.mark.parametrize("of_y", KINDS)
@pytest.mark.parametrize("of_x", KINDS)
def test_every_kind_of_column(rng, of_x, of_y):
    z, (a, b) = rng.normal(size=(2000, 2)), rng.normal(size=(2, 2000))
    site = rng.integers(3, size=2000)
    given, index = pd.DataFrame(z).assign(site=site.astype(str)), 0.7 * (z[:, 0] + site - 1)
    none, some = (
        effect_size(KINDS[of_x](index + a), KINDS[of_y](index + noise), given, random_seed=0)
        for noise in (b, known_sizes.correlated(0.5, a, b))
    )
    assert abs(none.nats) < 0.045
    assert 0.1 < some.nats < 0.6  # coarsening loses information, and cannot add any


@pytest.mark.parametrize("n", [4, 5, 8, 20])
@pytest.mark.parametrize("shuffle", ["guided", "blocks"])
def test_few_rows(rng, n, shuffle):
    x, y, z = linked(rng, n)
    for question in (x, y), (x, y, z), (x > np.median(x), y, z), (np.c_[x, z], y):
        size = effect_size(*question, shuffle=shuffle)
        assert size.low <= size.nats <= size.high < math.inf


def test_rows_alone_in_their_level_are_left_out(rng):
    level = rng.integers(1000, size=2000)
    x, y = rng.normal(size=(2, 2000)) + rng.normal(size=1000)[level]
    size = effect_size(x, y, level, categorical="z")
    assert size.n_samples == np.sum(np.bincount(level)[level] > 1)
    assert abs(size.nats) < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_does_not_replay_the_users_draws(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.random(1000) < 0.5, rng.random(1000) < 0.5
    same, again, other = (effect_size(x, y, random_seed=each) for each in (seed, seed, seed + 1))
    assert abs(same.nats) < 0.03
    assert same == again != other


def test_a_tied_score_does_not_show_z(rng):
    """Each of its 2000 values comes mostly from one level of Z, which the flag follows."""
    z = rng.random(28_000) < 0.3
    score = (1 / (1 + np.exp(-np.sort(rng.normal(size=2000)))))[rng.integers(1200, size=28_000) + 800 * z]
    size = effect_size(score, rng.random(28_000) < 0.15 + 0.5 * z, z, 0.999, random_seed=0)
    assert size.low <= 0 <= size.high < 0.01


def test_an_interval_never_lies_below_0():
    terms = np.tile([-0.11, -0.09], 50)
    nats, low, high = interval(Information(terms, 0.0, 0.0), Independent().units(terms[None], terms[None]), 0.95)
    assert low < nats < high == 0


def test_an_exact_link_is_finite(rng):
    x = rng.normal(size=500)
    assert 5 < effect_size(x, x).nats < 10
    assert effect_size(x > 0, x > 0).nats == pytest.approx(math.log(2), abs=0.05)


def test_many_adds_the_columns(df):
    questions, tester = [("x", "w", "z"), ("x", "nowhere")], CMITest(random_seed=0)
    plain, table = tester.test_many(df, questions), tester.test_many(df, questions, effect_size=True)
    size, added = effect_size(df.x, df.w, df.z, random_seed=0), [*SIZE_COLUMNS]
    assert table.loc[0, added].tolist() == [getattr(size, name) for name in added]
    assert table.loc[1, added].isna().all()
    pd.testing.assert_frame_equal(table.drop(columns=added), plain)


@pytest.mark.parametrize(("show", "column"), [(None, "nats"), ("correlation",) * 2, ("statistic",) * 2])
def test_heat_map_shows_the_size(df, show, column):
    table = CMITest().test_many(df, [("x", "w")], effect_size=True)
    assert plot_pairs(table, show=show).images[0].get_array()[0, 1] == table[column][0]


def test_heat_map_needs_the_column(df):
    table = CMITest().test_many(df, [("x", "w")])
    with pytest.raises(InputError, match="effect_size=True"):
        plot_pairs(table, show="nats")
    with pytest.raises(InputError, match="show must be one of"):
        plot_pairs(table, show="pvalue")
