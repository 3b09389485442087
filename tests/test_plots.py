import numpy as np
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
    assert cells[0, 1] == cells[1, 0] == table.statistic[0]
    assert np.isfinite(cells).sum() == 4
    assert ax.texts[0].get_text().endswith("*")
    with pytest.raises(InputError, match="more than once"):
        plot_pairs(table.iloc[[0, 0]])
