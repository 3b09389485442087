"""A picture of many results. Matplotlib is imported only when it is drawn."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cmitest._core.options import check_choice
from cmitest._core.plot import new_axes
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LABELLED = 15  # variables, past which the cells have no room for numbers
MAX_VARIABLES = 200
SCALES = {  # the label of the colour bar, and the decimals in a cell
    "statistic": ("conditional mutual information (nats)", 3),
    "nats": ("effect size (nats)", 2),
    "correlation": ("effect size (as a correlation)", 2),
}


def plot_pairs(results: pd.DataFrame, ax: "Axes | None" = None, level: float = 0.05, show: str | None = None) -> "Axes":
    """Draw a table from `test_many` as a heat map, with a star where a pair is dependent.

    Parameters
    ----------
    results
        The table, with each pair at most once. Pairs without an answer are grey.
    ax
        Axes to draw in. By default there is a new figure.
    level
        A star means an adjusted p-value of at most this.
    show
        The column that colours the cells: "statistic", or the effect size as "nats" or "correlation".
        By default "nats" if the table has it, and otherwise "statistic".

    Returns
    -------
    matplotlib.axes.Axes
        Those of the heat map.

    Examples
    --------
    >>> from itertools import combinations
    >>> from cmitest import CMITest
    >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=1), columns=list("abc"))
    >>> results = CMITest().test_many(df, combinations(df, 2), effect_size=True)
    >>> [label.get_text() for label in plot_pairs(results).get_xticklabels()]
    ['a', 'b', 'c']
    """
    if show is None:
        show = "nats" if "nats" in results else "statistic"
    check_choice("show", show, tuple(SCALES))
    if show not in results:
        raise InputError(f"These results have no column {show!r}. Call test_many with effect_size=True.", "show")
    label, decimals = SCALES[show]
    pairs = [(_name(x), _name(y)) for x, y in zip(results["x"], results["y"], strict=True)]
    places = {name: place for place, name in enumerate(dict.fromkeys(name for pair in pairs for name in pair))}
    count = len(places)
    if not 0 < count <= MAX_VARIABLES:
        raise InputError(f"A heat map shows 2 to {MAX_VARIABLES} variables; these results have {count}.")
    if len(set(pairs)) < len(pairs):
        raise InputError("A pair occurs more than once, but has only one cell. Plot the rows of one Z at a time.")
    rows, columns = np.array([[places[x], places[y]] for x, y in pairs]).T
    grid = np.full((count, count, 2), np.nan)
    grid[columns, rows] = grid[rows, columns] = results[[show, "pvalue_adjusted"]].to_numpy(float)
    statistics, top = grid[..., 0], max(np.nan_to_num(grid[..., 0]).max(), 0.01)

    side = float(np.clip(2 + 0.55 * count, 4.5, 14))
    ax = ax or new_axes(side + 1.2, side)
    ax.set_facecolor("#dddddd")
    image = ax.imshow(statistics, cmap="Blues", vmin=0, vmax=top)
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=label)
    size = min(10.0, 600 / count)
    ax.set_xticks(range(count), places, rotation=45, ha="right", rotation_mode="anchor", size=size, parse_math=False)
    ax.set_yticks(range(count), places, size=size, parse_math=False)
    ax.set_title(f"* dependent at a false discovery rate of {level:g}", size=10)
    for row, column in np.argwhere(np.isfinite(statistics)):
        statistic, pvalue = grid[row, column]
        text = (f"{statistic:z.{decimals}f}" if count <= MAX_LABELLED else "") + ("*" if pvalue <= level else "")
        if text:
            colour = "white" if statistic > 0.6 * top else "black"
            ax.text(column, row, text, ha="center", va="center", size=min(size, 8), color=colour)
    return ax


def _name(labels: tuple[Hashable, ...]) -> str:
    return ", ".join(map(str, labels))
