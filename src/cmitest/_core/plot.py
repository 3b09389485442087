"""The picture of one result. Matplotlib is optional, so it is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, RED = "#8fb0cf", "#b2182b"
FAR = 3  # times the null's range, past which the observed score is pointed at and not drawn to scale
BINS = 12  # of X's residuals, for the running mean of Y's


def plot_result(
    score: float, pvalue: float, null: np.ndarray, residuals: np.ndarray | None, ax: "Axes | None"
) -> "Axes":
    if ax is None and residuals is not None:
        ax, beside = new_axes(10, 4, columns=2)
        _draw_residuals(beside, *residuals)
    ax = ax or new_axes(6.4, 4)
    shown = min(score, null.max() + FAR * np.ptp(null)) if np.ptp(null) else score
    span = (min(null.min(), shown), max(null.max(), shown))
    bins = np.histogram_bin_edges(null, int(np.clip(len(null) ** 0.5 * 1.5, 5, 60)), None if np.ptp(null) else span)
    ax.hist(null, bins.tolist(), color=BLUE, label=f"{len(null)} surrogates")
    label = f"observed: {score:.3g}, p = {pvalue:.3g}"
    if shown < score:
        ax.plot([shown], [0.5], ">", color=RED, markersize=10, transform=ax.get_xaxis_transform(), label=label)
    else:
        ax.axvline(score, color=RED, linewidth=2, label=label)
    _finish(ax, "conditional mutual information (nats)" if residuals is None else "score", "surrogates")
    return ax


def _draw_residuals(ax: "Axes", x: np.ndarray, y: np.ndarray) -> None:
    x, y = (values / (values.std() or 1) for values in (x, y))
    ax.scatter(x, y, s=8, color=BLUE, linewidths=0, label="rows")
    bins = np.array_split(x.argsort(), int(np.clip(len(x) // 20, 2, BINS)))
    ax.plot([x[rows].mean() for rows in bins], [y[rows].mean() for rows in bins], color=RED, label="running mean")
    _finish(ax, "residual of X (standard deviations)", "residual of Y")


def _finish(ax: "Axes", xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))


def new_axes(width: float, height: float, columns: int = 1) -> Any:
    """The axes of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib. Install it, or cmitest with its 'plot' extra.") from error
    return pyplot.subplots(ncols=columns, figsize=(width, height), layout="constrained")[1]
