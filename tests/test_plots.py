from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from cmitest import CMITest, InputError, plot_pairs
from cmitest._core.picture import KEPT, spread_out


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("shuffle", ["auto", "local"])
@pytest.mark.parametrize("y", ["u", "constant"])
def test_null_distribution(df, y, shuffle):
    result = CMITest(random_seed=0, shuffle=shuffle).test(df.assign(constant=1), "x", y)
    ax = result.plot()
    assert sum(bar.get_height() for bar in ax.patches) == 100
    assert ax.lines[0].get_xdata()[0] == result.score


def test_the_residuals_are_drawn_beside_a_score_that_is_off_the_scale(df):
    result = CMITest(random_seed=0).test(df, "x", "w", "z")
    null, residuals = result.plot().figure.axes
    assert result.null_distribution.max() < null.lines[0].get_xdata()[0] <= result.score
    points = residuals.collections[0].get_offsets()
    assert points.shape == (200, 2)
    assert np.corrcoef(points.T)[0, 1] > 0.9


def link_of(frame, *question, **options):
    ax = CMITest(random_seed=0, **options).test(frame, *question).plot().figure.axes[1]
    ax.figure.canvas.draw()
    return ax


def names_on(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def intervals_on(ax):
    """`[series, place, low or high]`"""
    return np.array([[segment[:, 1] for segment in bars.lines[2][0].get_segments()] for bars in ax.containers])


@pytest.fixture
def people(rng):
    sites, arms = rng.choice(["north", "east", "west"], 1500), rng.choice(["drug", "placebo"], 1500)
    return pd.DataFrame({"age": rng.normal(50, 10, 1500), "site": sites, "arm": arms, "noise": rng.normal(size=1500)})


def test_the_level_in_which_a_link_differs_stands_apart():
    cells = pd.MultiIndex.from_product([list("ABC"), ["men", "women"], [False, True]], names=["faculty", "sex", "in"])
    counts = [300, 300, 50, 150, 400, 200, 400, 200, 640, 160, 800, 200]
    ax = link_of(cells.to_frame(index=False), "sex", "in", "faculty", counts=counts)
    (bars,) = intervals_on(ax)
    assert (ax.get_xlabel(), names_on(ax)) == ("faculty", list("ABC"))
    assert ax.get_ylabel() == "slope of in = True\non sex = women"
    assert bars.mean(axis=1) == pytest.approx([0.25, 0, 0], abs=1e-9)
    assert bars[0, 0] > bars[1:, 1].max()


def test_a_level_in_which_a_flag_is_constant_has_no_slope(people):
    flag = (people.arm == "drug") & (people.site != "west")
    ax = link_of(people.assign(flag=flag, y=flag * (people.site == "east") + people.noise), "flag", "y", "site")
    assert ax.containers[0].lines[0].get_ydata().tolist() == pytest.approx([1, 0, np.nan], abs=0.3, nan_ok=True)


def test_slopes_across_ranges_of_a_number_are_in_own_units(people, rng):
    dose = rng.normal(100, 20, 1500)
    ax = link_of(people.assign(dose=dose, y=0.01 * (people.age - 50) * dose + people.noise), "dose", "y", "age")
    slopes = intervals_on(ax)[0].mean(axis=1)
    assert ax.get_xlabel() == "age"
    assert slopes == pytest.approx([-0.15, -0.07, -0.02, 0.02, 0.07, 0.15], abs=0.04)


@pytest.mark.parametrize("question", [("arm", "y"), ("y", "arm")])
def test_a_category_goes_along_the_axis(people, question):
    ax = link_of(people.assign(y=people.age + 4 * (people.arm == "drug") + people.noise), *question, "age")
    assert (ax.get_xlabel(), names_on(ax), ax.get_ylabel()) == ("arm", ["drug", "placebo"], "y, less its fit on Z")
    assert intervals_on(ax)[0].mean(axis=1) == pytest.approx([2, -2], abs=0.3)


def test_two_categories_show_every_level_as_plain_text(people, rng):
    jobs = np.where(people.site == "east", "$\\farm$", rng.choice(["shop", "office"], 1500))
    ax = link_of(people.assign(_job=jobs), "site", "_job")
    labels = [text.get_text().strip() for text in ax.get_legend().get_texts()]
    assert labels == ["_job = $\\farm$", "_job = office", "_job = shop"]
    assert intervals_on(ax)[0].mean(axis=1) == pytest.approx([1, 0, 0])


def test_levels_are_followed_across_a_modifier(people):
    ax = link_of(people.assign(y=(people.site == "east") * (people.age - 50) / 10 + people.noise), "site", "y", "age")
    east, north, _ = intervals_on(ax).mean(axis=2)
    assert east[0] < north[0] and east[-1] > north[-1]


def test_one_huge_value_does_not_fill_the_axis(people):
    ax = link_of(people.assign(y=np.r_[1e9, (people.age + people.noise)[1:]]), "age", "y")
    assert ax.get_ylabel() == "normal score of y"


@pytest.mark.parametrize("period", [2, 3, 4, 12])
def test_kept_rows_do_not_keep_step_with_a_cycle(period):
    rows = spread_out(12 * KEPT, KEPT)
    assert len(np.unique(rows)) == KEPT
    assert np.bincount(rows % period) / KEPT == pytest.approx(1 / period, abs=0.02)


def test_heat_map(df):
    table = CMITest().test_many(df, [("x", "w"), ("x", "u"), ("w", "nowhere")])
    ax = plot_pairs(table)
    cells = ax.images[0].get_array().filled(np.nan)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["x", "w", "u", "nowhere"]
    assert cells[0, 1] == cells[1, 0] == pytest.approx(-np.log10(table.pvalue_adjusted[0]))
    assert np.isfinite(cells).sum() == 4
    assert ax.texts[0].get_text().endswith("*")
    with pytest.raises(InputError, match="more than once"):
        plot_pairs(table.iloc[[0, 0]])


def test_links_stand_out_among_items_given_the_rest(rng):
    """Answers on five levels share one trait, and three pairs share more."""
    items = rng.normal(size=(600, 1)) + rng.normal(size=(600, 12))
    items[:, :6] += rng.normal(size=(600, 3)).repeat(2, axis=1) * [2, 2, 1.5, 1.5, 1.2, 1.2]
    frame = pd.DataFrame(np.digitize(items, [-2, -0.7, 0.7, 2]))
    questions = [(x, y, [z for z in frame if z not in (x, y)]) for x, y in combinations(range(6), 2)]
    image = plot_pairs(CMITest(random_seed=0).test_many(frame, questions)).images[0]
    shades = image.norm(image.get_array())
    linked = [shades[x, y] for x, y, _ in questions if x // 2 == y // 2]
    assert min(linked) > 2 * max(shades[x, y] for x, y, _ in questions if x // 2 != y // 2)


def test_noise_stays_pale_and_a_floor_is_not_drawn_as_evidence(df):
    image = plot_pairs(CMITest(random_seed=0).test_many(df, [("x", "u"), ("y", "u")])).images[0]
    assert image.norm(image.get_array()).max() < 0.5
    table = CMITest(random_seed=0, shuffle="local").test_many(df, [("x", "w")])
    assert plot_pairs(table).images[0].get_array()[0, 1] == table.statistic[0]
