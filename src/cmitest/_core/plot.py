"""The picture of one result. Matplotlib is optional, so it is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cmitest._data.fields import Field

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, RED = "#8fb0cf", "#b2182b"
FAR = 3  # times the null's range, past which the observed score is pointed at and not drawn to scale
BINS = 12  # the most ranges or levels along an axis
STRETCHES = 6  # of a number that the link varies with


class Picture(NamedTuple):
    """Some of the rows."""

    x: Field
    y: Field
    residuals: np.ndarray  # [X or Y, row]
    modifier: Field | None
    given: bool  # whether there is a Z


def plot_result(
    score: float, pvalue: float, null: np.ndarray, xlabel: str, picture: Picture | None, ax: "Axes | None"
) -> "Axes":
    if ax is None and picture is not None:
        ax, beside = new_axes(10, 4, columns=2)
        _draw_link(beside, picture)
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


def _draw_link(ax: "Axes", picture: Picture) -> None:
    x, y, residuals, modifier, given = picture
    a, b = ((values - values.mean()) / (values.std() or 1) for values in residuals.astype(float))
    suffix = ", less its fit on Z" if given else ", as a normal score"
    if modifier is not None and not (_is_unordered(x) or _is_unordered(y)):
        names, parts = _parts(modifier, STRETCHES)
        slopes = [_slope(a[rows], b[rows]) for rows in parts]
        _draw_intervals(ax, names, slopes, "slope, with its 95% interval")
        return _finish(ax, modifier.label, f"{_named(y)} on {_named(x)} (standard deviations)")
    if y.nominal and (not x.nominal or _is_unordered(y)):  # a category goes along the axis
        x, y, a, b = y, x, b, a
    if x.nominal:
        names, parts = _parts(x, BINS)
        if not y.nominal:
            jitter = np.linspace(-0.25, 0.25, 101)[np.arange(len(b)) * 37 % 101]
            ax.scatter(*np.hstack([(i + jitter[rows], b[rows]) for i, rows in enumerate(parts)]), s=8, color=BLUE, lw=0)
        _draw_intervals(
            ax, names, [_slope(np.ones(len(rows)), b[rows]) for rows in parts], "mean, with its 95% interval"
        )
        return _finish(ax, x.label, _named(y) + (suffix if given or not y.nominal else " (standard deviations)"))
    ax.scatter(a, b, s=8, color=BLUE, linewidths=0, label="rows")
    bins = np.array_split(a.argsort(), int(np.clip(len(a) // 20, 2, BINS)))
    ax.plot([a[rows].mean() for rows in bins], [b[rows].mean() for rows in bins], color=RED, label="running mean")
    _finish(ax, _named(x) + suffix, _named(y) + suffix)


def _is_unordered(field: Field) -> bool:
    return field.nominal and len(np.unique(field.values)) > 2


def _named(field: Field) -> str:
    """Its label, and for a category the level that its residuals stand for."""
    if not field.nominal:
        return str(field.label)
    codes, counts = np.unique(field.values, return_counts=True)
    code = field.in_order(codes)[-1] if len(codes) < 3 else codes[counts.argsort(kind="stable")[-2]]
    return f"{field.label} = {field.name_of(code)}"


def _parts(field: Field, most: int) -> tuple[list[str], list[np.ndarray]]:
    """The names and rows of the commonest levels, or else of ranges of about equal size."""
    values, counts = np.unique(field.values, return_counts=True)
    if field.nominal or len(values) <= most:
        values = field.in_order(values[np.sort(counts.argsort(kind="stable")[-BINS:])])
        return [f"{field.name_of(value)!s:.20}" for value in values], [
            np.flatnonzero(field.values == v) for v in values
        ]
    ranges = np.searchsorted(np.quantile(field.values, np.arange(1, most) / most), field.values)
    parts = [np.flatnonzero(ranges == each) for each in np.unique(ranges)]
    return [f"{field.values[rows].min():.3g}\nto {field.values[rows].max():.3g}" for rows in parts], parts


def _slope(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Through the origin, and its robust standard error as for independent rows."""
    slope = x @ y / (x @ x + 1e-12)
    return slope, np.linalg.norm(x * (y - slope * x)) / (x @ x + 1e-12)


def _draw_intervals(ax: "Axes", names: list[str], estimates: list[tuple[float, float]], label: str) -> None:
    values, errors = np.transpose(estimates)
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.errorbar(range(len(names)), values, 1.96 * errors, fmt="o", color=RED, capsize=3, label=label)
    crowded = sum(len(name.split("\n")[-1]) for name in names) > 55
    ax.set_xticks(
        range(len(names)), names, parse_math=False, rotation=45 * crowded, ha="right" if crowded else "center"
    )
    ax.set_xlim(-0.5, len(names) - 0.5)


def _finish(ax: "Axes", xlabel: object, ylabel: str) -> None:
    ax.set_xlabel(str(xlabel), parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False, wrap=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))


def new_axes(width: float, height: float, columns: int = 1) -> Any:
    """The axes of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need Matplotlib. Install it, or cmitest with its 'plot' extra.") from error
    return pyplot.subplots(ncols=columns, figsize=(width, height), layout="constrained")[1]
