"""The picture of one result. Matplotlib is optional, so it is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cmitest._core.picture import GOLDEN, MOST_LEVELS, Picture, Shown, parts_of, sides_of, spread_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, RED = "#8fb0cf", "#b2182b"
FAR = 3  # times the null's range, past which the observed score is pointed at and not drawn to scale
STRETCHES = 6  # of a number that the link varies with
POINTS = 1000  # the most rows that are drawn one by one

Estimates = dict[str, list[tuple[float, float]]]  # for each label, values with their standard errors


def plot_result(
    score: float, pvalue: float, null: np.ndarray, xlabel: str, picture: Picture | None, ax: Axes | None
) -> Axes:
    if ax is None and picture is not None and (sides := sides_of(picture)):
        ax, beside = new_axes(10, 4, columns=2)
        _draw_link(beside, picture, *sides)
    ax = ax or new_axes(6.4, 4)
    shown = min(score, null.max() + FAR * np.ptp(null)) if np.ptp(null) else score
    span = (min(null.min(), shown), max(null.max(), shown))
    bins = np.histogram_bin_edges(null, int(np.clip(len(null) ** 0.5 * 1.5, 5, 60)), None if np.ptp(null) else span)
    ax.hist(null, bins.tolist(), color=BLUE, label=f"{len(null)} draws under independence")
    label = f"observed: {score:.3g}, p = {pvalue:.3g}"
    if shown < score:
        ax.plot([shown], [0.5], ">", color=RED, markersize=10, transform=ax.get_xaxis_transform(), label=label)
    else:
        ax.axvline(score, color=RED, linewidth=2, label=label)
    _finish(ax, xlabel, "draws")
    return ax


def _draw_link(ax: Axes, picture: Picture, x: Shown, y: Shown) -> None:
    suffix = ", less its fit on Z" if picture.fields.z else ""
    modifier = None if picture.modifier is None else picture.fields.z[picture.modifier]
    if len(y.residuals) > 1 == len(x.residuals) or (y.field.nominal and not x.field.nominal and not modifier):
        x, y = y, x  # a category goes along the axis
    (of_x, a), (of_y, b) = (next(iter(side.residuals.items())) for side in (x, y))
    if modifier and len(y.residuals) == 1:
        names, parts = parts_of(modifier, STRETCHES)
        if len(x.residuals) == 1:
            parts = [rows if len(np.unique(x.field.values[rows])) > 1 else rows[:0] for rows in parts]
            _draw_intervals(ax, names, {"slope": [_slope(a[rows], b[rows]) for rows in parts]})
            return _finish(ax, modifier.label, f"slope of {of_y}\non {of_x}")
        levels = zip(x.residuals, parts_of(x.field, MOST_LEVELS)[1], strict=True)
        means = {name: [_mean(b[np.intersect1d(rows, level)]) for rows in parts] for name, level in levels}
        _draw_intervals(ax, names, means)
        return _finish(ax, modifier.label, of_y + suffix)
    if x.field.nominal or len(np.unique(x.field.values)) == 2:
        names, parts = parts_of(x.field, MOST_LEVELS)
        if not y.field.nominal:
            for place, rows in enumerate(parts):
                rows = rows[spread_out(len(rows), POINTS // len(parts))]
                ax.scatter(place + np.arange(len(rows)) * GOLDEN % 1 / 2 - 0.25, b[rows], s=8, color=BLUE, linewidths=0)
        series = y.residuals if len(y.residuals) > 1 else {"share" if y.field.nominal else "mean": b}
        _draw_intervals(ax, names, {name: [_mean(values[rows]) for rows in parts] for name, values in series.items()})
        return _finish(ax, x.field.label, (of_y if len(series) == 1 else "share") + suffix)
    rows = spread_out(len(a), POINTS)
    ax.scatter(a[rows], b[rows], s=8, color=BLUE, linewidths=0, label="rows")
    bins = np.array_split(a.argsort(), int(np.clip(len(a) // 20, 2, MOST_LEVELS)))
    ax.plot([a[rows].mean() for rows in bins], [b[rows].mean() for rows in bins], color=RED, label="running mean")
    _finish(ax, of_x + suffix, of_y + suffix)


def _slope(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Through the origin, and its robust standard error as for independent rows."""
    if len(x) < 2 or not (energy := x @ x):
        return np.nan, np.nan
    slope = x @ y / energy
    return slope, np.linalg.norm(x * (y - slope * x)) / energy


def _mean(values: np.ndarray) -> tuple[float, float]:
    return _slope(np.ones(len(values)), values)


def _draw_intervals(ax: Axes, names: list[str], estimates: Estimates) -> None:
    alone, places = len(estimates) == 1, np.arange(len(names))
    for index, (label, series) in enumerate(estimates.items()):
        (values, errors), shift = np.transpose(series), 0.6 * ((index + 0.5) / len(estimates) - 0.5)
        # The space keeps in the legend a label that starts with an underscore.
        label, colour = (f"{label}, with its 95% interval", RED) if alone else (f" {label}", None)
        ax.errorbar(places + shift, values, 1.96 * errors, fmt="o", color=colour, capsize=3, label=label)
    if ax.get_ylim()[0] < 0 < ax.get_ylim()[1]:
        ax.axhline(0, color="grey", linewidth=0.8)
    crowded = sum(len(name.split("\n")[-1]) for name in names) > 55
    ax.set_xticks(places, names, parse_math=False, rotation=45 * crowded, ha="right" if crowded else "center")
    ax.set_xlim(-0.5, len(names) - 0.5)


def _finish(ax: Axes, xlabel: object, ylabel: str) -> None:
    ax.set_xlabel(str(xlabel), parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False, wrap=True)
    ax.spines[["top", "right"]].set_visible(False)
    for text in ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1)).get_texts():
        text.set_parse_math(False)


def new_axes(width: float, height: float, columns: int = 1) -> Any:
    """The axes of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib. Install it, or cmitest with its 'plot' extra.") from error
    return pyplot.subplots(ncols=columns, figsize=(width, height), layout="constrained")[1]
