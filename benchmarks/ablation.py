"""What each mechanism of the default test is worth: its model is run with it, and with it switched off.

Run as `python -m benchmarks.ablation`. Both runs see the same data sets. Each model was chosen because the mechanism
matters on it, so the table says what a mechanism is for, and not how often it is needed.
"""

import argparse
import warnings
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import dependent_rows, hard_cases, links, models
from benchmarks.methods import ours
from benchmarks.models import index, model, noises
from benchmarks.rates import LEVEL
from benchmarks.timing import show
from cmitest import RowOrderWarning
from cmitest._core import default
from cmitest._data import sample
from cmitest._regression import effects, radial, regressors, residuals, runs, selection
from cmitest._rows import groups, guess, independent, series
from cmitest._rows.whitening import Whitening
from cmitest._runtime import tuning
from cmitest._statistics import bias, covariance, features, probes

# A switch is a function of no arguments that gives a context, within which a mechanism is off.


def tuned(**constants):
    return partial(patch.multiple, tuning, **constants)


def replaced(owner, name, value):
    return partial(patch.object, owner, name, value)


def wrapped(owner, name, wrapper):
    """`wrapper` is given the function that it replaces, and then that function's arguments."""
    original = getattr(owner, name)
    return replaced(owner, name, lambda *arguments: wrapper(original, *arguments))


def unweighted(family):
    return partial(patch.dict, tuning.WEIGHTS, {pair: 0.0 for pair in tuning.WEIGHTS if family in pair})


def without_effects(slopes):
    return wrapped(effects, "_candidates", lambda find, *a: (c for c in find(*a) if (c[1] is None) == slopes))


def without_neighbours(which):
    def wrapper(find, *arguments):
        found = find(*arguments)
        return found._replace(weights=found.weights * (np.arange(len(found.weights)) != which))

    return wrapped(default, "neighbour_probes", wrapper)


def white_estimate(squares):
    """Put a function of the sums, White's estimate and the cumulants in the place of that estimate."""
    return wrapped(independent, "sandwich", lambda f, s, w, k, units: f(s, squares(s, w, k), k, units))


# Models, as in `models.py`, for mechanisms on which none of the others is stark.


def lognormal(width, sigma):
    return lambda n, rng: rng.lognormal(0, sigma, (n, width))


def signs(width):
    return lambda n, rng: rng.choice([-1, 1], (n, width))


def link(effect, width=0):
    """Y is noise plus an effect of X and Z, times the coupling."""

    def draw(n, coupling, rng):
        z, (x, e) = rng.normal(size=(n, width)), rng.normal(size=(2, n))
        return x, coupling * effect(x, z) + e, z

    return draw


def wave_in_x(n, coupling, rng):
    z, u, e = rng.normal(size=(3, n))
    return z + u, coupling * np.cos(2.5 * (z + u)) + e, z


def linked_within_cells(n, coupling, rng):
    z = rng.integers(3, size=(n, 5))
    return *(rng.normal(size=243)[z @ 3 ** np.arange(5)] + noises(n, coupling, rng)), pd.DataFrame(z).astype("category")


MEDIAN = model(5, lambda z, e: np.median(z, axis=1) + 0.3 * e)


def three_events(n, coupling, rng):
    return rng.permutation(n) < 3, rng.permutation(n) < 3, None


def paired_levels(n, coupling, rng):
    level = rng.permutation(n) // 2
    return pd.Categorical(level), coupling * rng.normal(size=n // 2)[level] + rng.normal(size=n), None


def matched_by_stratum(n, coupling, rng):
    """With the coupling's chance, Y is X under a renaming that differs between the 25 values of Z."""
    z, (x, other) = rng.integers(25, size=n), rng.integers(3, size=(2, n))
    names = rng.permuted(np.tile(range(3), (25, 1)), axis=1)
    return tuple(map(pd.Categorical, (x, np.where(rng.random(n) < coupling, names[z, x], other), z)))


def cancelling_strata(n, coupling, rng):
    """A balanced design whose link is exactly reversed between two strata, so that the trend's p-value is 1."""
    cell, place = np.divmod(rng.permutation(n), n // 4)
    x, z = np.divmod(cell, 2)
    return x, place < n // 12 * (1 + (x ^ z)), z


def drifting(n, coupling, rng):
    return *(4 * rng.normal(size=(2, n)).cumsum(axis=1) / n**0.5 + noises(n, coupling, rng)), None


def shifting(noise, persistence=0.0):
    """Both sides move to unrelated new levels every ten rows."""

    def draw(n, coupling, rng):
        levels = dependent_rows.autoregress(rng.normal(size=(n // 10, 2)).repeat(10, axis=0), persistence)
        return *(levels.T + noise * noises(n, coupling, rng)), None

    return draw


def driven_by_series(n, coupling, rng):
    x = dependent_rows.autoregress(rng.normal(size=n), 0.98)
    return x, coupling * x + rng.normal(size=n), None


def linked_within_groups(n, coupling, rng):
    labels = np.arange(n) // 10
    return *(2 * rng.normal(size=(2, n // 10))[:, labels] + noises(n, coupling, rng)), None, labels


FALSE, POWER, TERMS = "false positives", "power", "terms taken"


class Mechanism(NamedTuple):
    name: str
    off: Callable
    purpose: str  # the models that it is for
    model: Callable
    n: int
    # What the tests hold it to: a rate as good as the first with it, and as bad as the second without.
    claim: tuple[float, float] | None
    coupling: float = 0
    measure: str = FALSE
    level: float = LEVEL


def for_power(name, off, purpose, draw, n, claim, coupling=0):
    return Mechanism(name, off, purpose, draw, n, claim, coupling, POWER)


FIT = [
    for_power(
        "choice of scale: raw",
        tuned(RAW_FAVOUR=-np.inf),
        "a sum of skewed columns",
        model(lognormal(3, 1), lambda z, e: z.sum(axis=1) + 0.1 * e),
        200,
        (0.9, 0.35),
        0.7,
    ),
    for_power(
        "choice of scale: normal scores",
        tuned(RAW_FAVOUR=np.inf),
        "effects that multiply",
        model(3, lambda z, e: np.exp(3 * index(z) + e)),
        200,
        (0.85, 0.55),
        0.6,
    ),
    for_power(
        "normal scores as a second regressor",
        tuned(NEARLY_NORMAL=-1.0),
        "logs of very skewed columns",
        model(lognormal(3, 3), lambda z, e: np.log(z).sum(axis=1) + e),
        400,
        (0.85, 0.5),
        0.5,
    ),
    for_power(
        "saturating Z",
        replaced(regressors, "squashed", np.positive),
        "a fast wave in a normal column",
        model(1, lambda z, e: np.sin(24 * z[:, 0]) + 0.3 * e),
        500,
        (0.75, 0.35),
        1,
    ),
    for_power(
        "absorbing levels on evidence",
        without_effects(slopes=False),
        "interactions of categories",
        linked_within_cells,
        600,
        (0.9, 0.2),
        0.6,
    ),
    Mechanism(
        "absorbing slopes on evidence",
        without_effects(slopes=True),
        "a slope for each site",
        hard_cases.site_slopes,
        400,
        (0.08, 0.8),
    ),
    Mechanism(
        "products of two",
        replaced(runs, "_add_products", lambda *_: None),
        "an interaction with no main effect",
        model(signs(10), lambda z, e: 2 * z[:, 0] * z[:, 1] + e),
        150,
        (0.05, 0.8),
    ),
    Mechanism(
        "products of three",
        wrapped(runs, "_add_products", lambda add, *a: add(*a[:-1], 0)),
        "parity",
        model(signs(7), lambda z, e: z[:, :3].prod(axis=1) + e),
        100,
        (0.05, 0.8),
    ),
    Mechanism(
        "fitted functions as parents",
        replaced(regressors, "MAX_FACTORS", 0),
        "a product of curves",
        model(6, lambda z, e: 3 * np.cos(2 * z[:, :2]).prod(axis=1) + 0.3 * e),
        500,
        (0.15, 0.8),
    ),
    for_power(
        "steps",
        tuned(STEP_ENTRY=np.inf),
        "thresholds",
        model(3, lambda z, e: np.sign(z).sum(axis=1) + 0.1 * e),
        200,
        (0.85, 0.3),
        0.7,
    ),
    Mechanism(
        "fitted values as regressors",
        replaced(selection.Selection, "renew", lambda *_: None),
        "a curve in an index",
        model(10, lambda z, e: 3 * np.tanh(2 * index(z)) + 0.5 * e),
        400,
        (0.15, 0.75),
    ),
    Mechanism(
        "a last run that passes its stage",
        wrapped(selection.Selection, "round", lambda grow, own, limit, *_: grow(own, limit)),
        "a wave that takes most of the room",
        model(2, lambda z, e: np.sin(10 * z[:, 0]) + 0.5 * e),
        100,
        (0.1, 0.7),
    ),
    Mechanism("the margin", tuned(MARGIN=1.0), "the median of five columns", MEDIAN, 600, None),
    Mechanism(
        "radial functions",
        replaced(radial.Radial, "extend", lambda *_: False),
        "an oblique wave",
        models.ADVERSARIAL["oblique_wave"],
        400,
        (0.08, 0.7),
    ),
    Mechanism(
        "their learned metric",
        replaced(radial, "_learn_metric", lambda points, _: np.eye(len(points))),
        "an oblique wave in seven columns",
        model(7, lambda z, e: 1.5 * np.sin(2.5 * index(z)) + 0.6 * e),
        1000,
        (0.25, 0.9),
    ),
    Mechanism(
        "their unasked ones",
        wrapped(radial.Radial, "extend", lambda extend, own, limit, _: extend(own, limit, 0)),
        "the median of five columns",
        MEDIAN,
        2000,
        (0.13, 0.35),
    ),
    for_power(
        "the spread",
        replaced(residuals, "fit_spreads", lambda _, errors, *__: [None] * len(errors)),
        "a shared spread",
        model(3, lambda z, e: np.exp(2 * index(z)) * e),
        300,
        (0.8, 0.5),
        0.5,
    ),
    Mechanism(
        "the shape pass",
        replaced(residuals, "_fit_shapes", lambda _, ranks, __: ranks[:0]),
        "a skew that turns with Z",
        model(5, lambda z, e: z[:, 2:].sum(axis=1) + np.sign(z[:, 0] * z[:, 1]) * (e * e - 1)),
        1000,
        (0.07, 0.7),
    ),
    for_power(
        "the target itself where Z shows no effect",
        replaced(residuals, "_shows_an_effect", lambda _, noise: noise > 0),
        "a wave, beside 15 idle columns",
        link(lambda x, z: np.sin(7 * x), 15),
        200,
        (0.9, 0.55),
        1.5,
    ),
    Mechanism(
        "stopping once settled",
        tuned(SETTLED=0.0),
        "a rough surface in X alone",
        model(3, lambda z, e: np.cos(3 * np.linalg.norm(z, axis=1)) + 0.3 * e, lambda z, e: z[:, 0] + e),
        1500,
        None,
        measure=TERMS,
    ),
]

PROBES = [
    for_power("features: square", unweighted("square"), "a parabola", links.GRID["no_z", "square"], 300, (0.7, 0.15)),
    for_power("features: slow", unweighted("slow"), "a wave", link(lambda x, z: np.sin(3 * x)), 200, (0.8, 0.25), 0.6),
    for_power(
        "features: fast", unweighted("fast"), "a faster wave", link(lambda x, z: np.sin(7 * x)), 200, (0.55, 0.2), 0.7
    ),
    for_power("features: own", unweighted("own"), "a wave in X itself", wave_in_x, 200, (0.9, 0.15), 0.8),
    for_power(
        "features: trend by column",
        unweighted("trend by column"),
        "a slope whose sign Z sets",
        links.GRID["linear", "flip"],
        300,
        (0.65, 0.15),
    ),
    for_power(
        "features: trend by pair",
        unweighted("trend by pair"),
        "a slope that a product sets",
        links.FURTHER["slope_by_product"],
        400,
        (0.6, 0.15),
    ),
    for_power(
        "features: own, by column",
        partial(patch.dict, tuning.WEIGHTS, {("own", "trend by column"): 0.0}),
        "a wave whose sign Z sets",
        links.MODIFIED["sign of a wave, 5 in Z"],
        400,
        (0.5, 0.1),
    ),
    Mechanism(
        "taking the fitted values out of those",
        replaced(features, "FITTED", slice(0)),
        "counts that Z all but sets",
        hard_cases.county_counts,
        5000,
        None,
    ),
    Mechanism(
        "White's variance",
        white_estimate(lambda s, _, k: k[0] + s * k[1] / (k[0] + 1e-300)),
        "events in one corner of Z",
        model(1, lambda z, e: (z[:, 0] > 1) * e > 0.3),
        300,
        (0.06, 0.4),
    ),
    for_power(
        "its rare-event correction",
        white_estimate(lambda s, w, k: w + s * k[1] / (k[0] + 1e-300)),
        "two rare events",
        model(1, lambda z, e: e > 2.2),
        400,
        (0.6, 0.1),
        2,
    ),
    for_power(
        "the exact permutation variance",
        wrapped(default, "covariance_probes", lambda find, own, *rest: find(replace(own, cells=None), *rest)),
        "a handful of rows",
        model(0, lambda z, e: e),
        8,
        (0.9, 0.5),
        4,
    ),
    Mechanism(
        "the saddlepoint tail",
        replaced(covariance, "deviances", lambda deviates, _: deviates**2),
        "three events on each side",
        three_events,
        200,
        (0.001, 0.03),
        level=0.001,
    ),
    Mechanism(
        "the bias bound",
        tuned(BIAS=0.0),
        "a surface too rough to fit",
        model(3, lambda z, e: np.cos(3 * np.linalg.norm(z, axis=1)) + 0.3 * e),
        400,
        (0.1, 0.8),
    ),
    for_power(
        "its allowance for the link",
        wrapped(bias, "bias_bound", lambda bound, *a: bound(*a[:3])),
        "a link under a rough fit",
        models.HARD["fast_sine"],
        300,
        (0.82, 0.55),
        0.9,
    ),
    Mechanism(
        "its error",
        tuned(UNSURE=0.0),
        "a product of waves that the fit misses",
        model(2, lambda z, e: np.sin(4 * z).prod(axis=1) + 0.5 * e),
        400,
        (0.15, 0.5),
    ),
    Mechanism(
        "the bias between nearby rows",
        tuned(NEARBY=1e9),
        "a noise whose shape flips",
        model(1, lambda z, e: np.where(np.sin(8 * z[:, 0]) > 0, np.sign(e) + 0.1 * e, 1.5 * e)),
        2000,
        (0.1, 0.4),
    ),
    Mechanism(
        "its extrapolation",
        tuned(BEYOND=0.0),
        "a wave too fast to fit",
        model(1, lambda z, e: np.sin(45 * z[:, 0]) + 0.5 * e),
        250,
        (0.07, 0.7),
    ),
    for_power(
        "the many-level analysis of variance",
        replaced(default, "many_level_probes", lambda *_: probes.Probes.of(probes.TREND, 0.0, [])),
        "two rows for each level of X",
        paired_levels,
        400,
        (0.95, 0.55),
        0.8,
    ),
    for_power(
        "the neighbour test over all rows",
        without_neighbours(0),
        "a very fast wave",
        link(lambda x, z: np.sin(16 * x), 3),
        500,
        (0.8, 0.3),
        4,
    ),
    for_power(
        "the neighbour test within cells",
        without_neighbours(1),
        "a wave whose sign Z sets",
        link(lambda x, z: np.sin(4 * x) * np.sign(z[:, 0]), 1),
        400,
        (0.85, 0.2),
        1.5,
    ),
    Mechanism(
        "fitted shapes in their cells",
        tuned(SHAPE=0.0),
        "two modes in half of Z",
        model(5, lambda z, e: z[:, 2:].sum(axis=1) + np.where(z[:, 1] > 0, np.sign(e) + 0.1 * e, 1.5 * e)),
        400,
        (0.06, 0.2),
    ),
    Mechanism(
        "their bias bound",
        tuned(NEIGHBOUR_BIAS=0.0),
        "a rounded noise",
        model(2, lambda z, e: np.round(e + z[:, 0]) + z[:, 1]),
        3000,
        (0.08, 0.7),
    ),
    for_power(
        "the G test",
        replaced(default, "table_probe", lambda _: None),
        "a link that differs in each stratum",
        matched_by_stratum,
        400,
        (0.85, 0.45),
        0.33,
    ),
    for_power(
        "the cap at 0.95",
        replaced(probes, "LARGEST", 1.0),
        "a balanced design whose trend is exactly 0",
        cancelling_strata,
        120,
        (0.9, 0.1),
    ),
]

ROWS = [
    for_power(
        "prewhitening",
        tuned(PERSISTENT=np.inf),
        "persistent series",
        dependent_rows.SERIES["no_z"],
        300,
        (0.9, 0.4),
        0.6,
    ),
    for_power(
        "the taper",
        replaced(series, "_taper", np.ones),
        "a link beneath random walks",
        drifting,
        600,
        (0.82, 0.52),
        0.5,
    ),
    Mechanism(
        "the stretch guard",
        wrapped(series.Series, "sums", lambda sums, *a: sums(*a[:-1], a[-1]._replace(persistence=0.0))),
        "levels that shift at the same times",
        shifting(0.1, 0.3),
        400,
        (0.09, 0.16),
    ),
    for_power("clipping of jumps", tuned(JUMP=0.0), "a link between shifts", shifting(0.2), 400, (0.65, 0.32), 1),
    for_power(
        "the arrangement rule",
        replaced(guess, "_is_arranged", lambda _: False),
        "a table expanded from counts",
        hard_cases.expanded_counts,
        300,
        (0.9, 0.1),
    ),
    for_power(
        "taking the link out first",
        replaced(guess, "_without", lambda role, _: role),
        "a short series that drives Y",
        driven_by_series,
        100,
        (0.9, 0.58),
        1,
    ),
    for_power(
        "whitening of groups",
        replaced(groups.Groups, "whitening", lambda *_: Whitening()),
        "a link within groups",
        linked_within_groups,
        200,
        (0.85, 0.2),
        0.7,
    ),
    Mechanism(
        "copies",
        replaced(sample, "originals", lambda _: None),
        "a bootstrap sample",
        lambda n, coupling, rng: (*rng.normal(size=(2, n))[:, rng.integers(n, size=n)], None),
        200,
        (0.05, 0.5),
    ),
]

MECHANISMS = {mechanism.name: mechanism for mechanism in FIT + PROBES + ROWS}


def outcomes(mechanism, switch, seed):
    """For one data set after another, whether the test rejects; or else how many terms it took."""
    for number in count():
        rng = np.random.default_rng([seed, zlib.crc32(mechanism.name.encode()), number])
        x, y, z, *labels = mechanism.model(mechanism.n, mechanism.coupling, rng)
        with (
            switch(),
            warnings.catch_warnings(action="ignore", category=RowOrderWarning),
            patch.object(default, "make_features", wraps=default.make_features) as given,
        ):
            pvalue = ours(x, y, z, rng, groups=labels[0] if labels else None)
        yield given.call_args.args[0].basis.size if mechanism.measure == TERMS else pvalue <= mechanism.level


def row(mechanism, repeats, seed):
    """A small level needs more data sets, and a count of terms fewer."""
    repeats = -(-repeats // 3) if mechanism.measure == TERMS else repeats * (5 if mechanism.level < LEVEL else 1)
    means = (
        np.mean(list(islice(outcomes(mechanism, switch, seed), repeats))) for switch in (nullcontext, mechanism.off)
    )
    measure = mechanism.measure + (f" at {mechanism.level}" if mechanism.level < LEVEL else "")
    figures = (f"{mean:.{0 if mechanism.measure == TERMS else 3}f}" for mean in means)
    return mechanism.name, mechanism.purpose, mechanism.n, repeats, measure, *figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the mechanisms whose names hold one of these")
    parser.add_argument("--repeats", type=int, default=150, help="data sets for each figure")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    chosen = [each for name, each in MECHANISMS.items() if any(word in name for word in args.words or [""])]
    header = ["mechanism", "is for", "rows", "data sets", "measure", "with", "without"]
    show(header, (row(mechanism, args.repeats, args.seed) for mechanism in chosen))


if __name__ == "__main__":
    main()
