"""Pictures of results. Matplotlib is imported only when one is drawn."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cmitest._core.result import CMIResult

MAX_LABELLED = 15  # variables, past which the cells have no room for numbers
MAX_VARIABLES = 200


def plot_null(result: "CMIResult", ax: "Axes | None" = None) -> "Axes":
    """Draw the null distribution with the observed value."""
    ax = ax or _new_axes(6.4, 4)
    null = result.null_distribution
    span = (min(null.min(), result.statistic), max(null.max(), result.statistic))
    bins = np.histogram_bin_edges(null, int(np.clip(len(null) ** 0.5 * 1.5, 5, 60)), None if np.ptp(null) else span)
    ax.hist(null, bins.tolist(), color="#8fb0cf", label=f"{len(null)} surrogates")
    ax.axvline(
        result.statistic,
        color="#b2182b",
        linewidth=2,
        label=f"observed: {result.statistic:.3g}, p = {result.pvalue:.3g}",
    )
    ax.set(xlabel="conditional mutual information (nats)", ylabel="surrogates")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def plot_pairs(results: pd.DataFrame, ax: "Axes | None" = None, level: float = 0.05) -> "Axes":
    """Draw a table from `test_many` as a heat map of the statistic, with a star where a pair is dependent.

    A star means an adjusted p-value of at most `level`. Pairs without an answer are grey.
    """
    pairs = [(_name(x), _name(y)) for x, y in zip(results["x"], results["y"], strict=True)]
    places = {name: place for place, name in enumerate(dict.fromkeys(name for pair in pairs for name in pair))}
    count = len(places)
    if not 0 < count <= MAX_VARIABLES:
        raise ValueError(f"A heat map shows 2 to {MAX_VARIABLES} variables; these results have {count}.")
    if len(set(pairs)) < len(pairs):
        raise ValueError("A pair occurs more than once, but has only one cell. Plot the rows of one Z at a time.")
    rows, columns = np.array([[places[x], places[y]] for x, y in pairs]).T
    grid = np.full((count, count, 2), np.nan)
    grid[columns, rows] = grid[rows, columns] = results[["statistic", "pvalue_adjusted"]].to_numpy(float)
    statistics, top = grid[..., 0], max(np.nan_to_num(grid[..., 0]).max(), 0.01)

    side = float(np.clip(2 + 0.55 * count, 4.5, 14))
    ax = ax or _new_axes(side + 1.2, side)
    ax.set_facecolor("#dddddd")
    image = ax.imshow(statistics, cmap="Blues", vmin=0, vmax=top)
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="conditional mutual information (nats)")
    size = min(10.0, 600 / count)
    ax.set_xticks(range(count), places, rotation=45, ha="right", rotation_mode="anchor", size=size, parse_math=False)
    ax.set_yticks(range(count), places, size=size, parse_math=False)
    ax.set_title(f"* dependent at a false discovery rate of {level:g}", size=10)
    for row, column in np.argwhere(np.isfinite(statistics)):
        statistic, pvalue = grid[row, column]
        text = (f"{statistic:z.3f}" if count <= MAX_LABELLED else "") + ("*" if pvalue <= level else "")
        if text:
            colour = "white" if statistic > 0.6 * top else "black"
            ax.text(column, row, text, ha="center", va="center", size=min(size, 8), color=colour)
    return ax


def _new_axes(width: float, height: float) -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib. Install it, or cmitest with its 'plot' extra.") from error
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _name(labels: tuple[Hashable, ...]) -> str:
    return ", ".join(map(str, labels))
