"""A picture of many results. Matplotlib is imported only when it is drawn."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cmitest._core.options import check_choice
from cmitest._core.plot import new_axes
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Normalize

MAX_LABELLED = 15  # variables, past which the cells have no room for numbers
MAX_VARIABLES = 200


class Scale(NamedTuple):
    label: str
    decimals: int
    least_top: float = 0.01  # the darkest colour stands for at least this, so that a table of noise stays pale
    power: float = 1  # colour is linear in this power of the value


SCALES = {
    # The root goes as a z-score does, so one overwhelming link leaves the others visible.
    "evidence": Scale("evidence (\N{MINUS SIGN}log10 of the adjusted p-value)", 1, least_top=10, power=0.5),
    "statistic": Scale("conditional mutual information (nats)", 3),
    "nats": Scale("effect size (nats)", 2),
    "correlation": Scale("effect size (as a correlation)", 2),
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
        What colours the cells: "evidence", which is minus the log of the adjusted p-value; the effect size, as "nats"
        or "correlation"; or "statistic", which shrinks towards 0 as Z grows. By default "nats" if the table has it,
        "statistic" under `shuffle="local"`, whose p-values have a floor, and otherwise "evidence".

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
        show = (
            "nats" if "nats" in results else "statistic" if "local" in set(results.get("shuffle", ())) else "evidence"
        )
    check_choice("show", show, tuple(SCALES))
    results = results.assign(evidence=-np.log10(results["pvalue_adjusted"].clip(lower=np.finfo(float).tiny)))
    if show not in results:
        raise InputError(f"These results have no column {show!r}. Call test_many with effect_size=True.", "show")
    scale = SCALES[show]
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
    values = grid[..., 0]

    side = float(np.clip(2 + 0.55 * count, 4.5, 14))
    ax = ax or new_axes(side + 1.2, side)
    ax.set_facecolor("#dddddd")
    shade = _shade(scale, values)
    image = ax.imshow(values, cmap="Blues", norm=shade)
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=scale.label)
    size = min(10.0, 600 / count)
    ax.set_xticks(range(count), places, rotation=45, ha="right", rotation_mode="anchor", size=size, parse_math=False)
    ax.set_yticks(range(count), places, size=size, parse_math=False)
    ax.set_title(f"* dependent at a false discovery rate of {level:g}", size=10)
    for row, column in np.argwhere(np.isfinite(values)):
        value, pvalue = grid[row, column]
        text = (f"{value:z.{scale.decimals}f}" if count <= MAX_LABELLED else "") + ("*" if pvalue <= level else "")
        if text:
            colour = "white" if shade(value) > 0.6 else "black"
            ax.text(column, row, text, ha="center", va="center", size=min(size, 8), color=colour)
    return ax


def _shade(scale: Scale, values: np.ndarray) -> Normalize:
    from matplotlib.colors import PowerNorm

    return PowerNorm(scale.power, vmin=0, vmax=max(np.nan_to_num(values).max(), scale.least_top))


def _name(labels: tuple[Hashable, ...]) -> str:
    return ", ".join(map(str, labels))
