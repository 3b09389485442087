from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from cmitest import CMITest, InputError, plot_pairs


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
