"""Tables of independent rows on which a test is scored.

A model is called as `model(n, coupling, rng)` and returns x, y and z, with rows as samples. At
coupling 0, X and Y are independent given Z. Otherwise their noises share a term of that weight,
which enters Y with the coupling's sign.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd


def noises(n, coupling, rng):
    return (rng.normal(size=(2, n)) + np.outer([abs(coupling), coupling], rng.normal(size=n))) / np.hypot(1, coupling)


def model(covariates, x_equation, y_equation=None):
    """`covariates` is a number of standard normal columns, or a function of n and rng."""

    def draw(n, coupling, rng):
        z = covariates(n, rng) if callable(covariates) else rng.normal(size=(n, covariates))
        equations = (x_equation, y_equation or x_equation)
        return (*(equation(z, e) for equation, e in zip(equations, noises(n, coupling, rng), strict=True)), z)

    return draw


def warped(inner):
    """Pass X and Y each through one of the paper's five functions, drawn at random."""
    warps = [np.positive, np.square, lambda u: u**3, np.tanh, lambda u: np.exp(-abs(u))]

    def draw(n, coupling, rng):
        x, y, z = inner(n, coupling, rng)
        return rng.choice(warps)(x), rng.choice(warps)(y), z

    return draw


def index(z):
    return z.sum(axis=1) / np.sqrt(z.shape[1])


def paper(width):
    """The model of Runge (2018), in which the shared term is added to noises of unit variance."""

    def draw(n, coupling, rng):
        z = rng.normal(size=(n, width))
        return (*(z.mean(axis=1) + rng.normal(size=(2, n)) + coupling * rng.normal(size=n)), z)

    return warped(draw)


ORDINARY = {
    "unrelated": model(3, lambda z, e: e),
    "post_nonlinear": warped(model(8, lambda z, e: z.mean(axis=1) + e)),
    "post_nonlinear_strong": warped(model(5, lambda z, e: 1.5 * index(z) + e)),
    "linear_3": model(3, lambda z, e: index(z) + e),
    "linear_8": model(8, lambda z, e: index(z) + e),
    "linear_strong": model(5, lambda z, e: 2 * index(z) + e),
    "quadratic": model(4, lambda z, e: z[:, 0] ** 2 + z[:, 1] ** 2 + e),
    "interaction": model(4, lambda z, e: 2 * z[:, 0] * z[:, 1] + e),
    "sine": model(4, lambda z, e: 2 * np.sin(2 * z[:, 0]) + e),
    "spread": model(4, lambda z, e: np.exp(0.7 * z[:, 0]) * e),
    "heavy_tails": model(lambda n, rng: rng.standard_t(2, (n, 3)), lambda z, e: z.sum(axis=1) + e),
    "collinear": model(
        lambda n, rng: 0.4 * rng.normal(size=(n, 4)) + rng.normal(size=(n, 1)), lambda z, e: 3 * (z[:, 0] - z[:, 1]) + e
    ),
    "binary": model(4, lambda z, e: 1.0 * (1.5 * index(z) + e > 0)),
    "rounded": model(4, lambda z, e: np.round(1.5 * index(z) + e)),
    "censored": model(4, lambda z, e: np.maximum(1.5 * index(z) + e, 0)),
}

HARD = {
    "step": model(4, lambda z, e: 2.0 * ((z[:, 0] > 0) & (z[:, 1] > 0)) + 0.7 * e),
    "kinked": model(4, lambda z, e: abs(z[:, 0]) * z[:, 1] + np.tanh(3 * z[:, 2]) + np.exp(0.4 * z[:, 1]) * e),
    "fast_sine": model(1, lambda z, e: np.sin(20 * z[:, 0]) + 0.5 * e),
}

# Written to break the fit.
ADVERSARIAL = {
    "wide_sparse": model(40, lambda z, e: z[:, 3] ** 2 + 1.5 * z[:, 17] + e),
    "wide_dense": model(30, lambda z, e: 1.5 * index(z) + e),
    "three_way": model(5, lambda z, e: 1.5 * z[:, 0] * z[:, 1] * z[:, 2] + e),
    "oblique_wave": model(4, lambda z, e: 1.5 * np.sin(2.5 * index(z)) + e),
    "ring": model(3, lambda z, e: 1.5 * np.cos(3 * np.hypot(z[:, 0], z[:, 1])) + e),
    "checkerboard": model(4, lambda z, e: np.sign(z[:, 0] * z[:, 1]) + e),
    "nearly_exact": model(3, lambda z, e: index(z) + 0.1 * e),
    "spread_by_product": model(4, lambda z, e: np.exp(0.6 * z[:, 0] * z[:, 1]) * e),
    "two_modes": model(4, lambda z, e: np.sign(e) * (1 + np.tanh(2 * z[:, 0])) + 0.3 * e),
    "location_and_spread": model(4, lambda z, e: 2 * index(z) + e, lambda z, e: np.exp(0.7 * index(z)) * e),
    "different_causes": model(5, lambda z, e: 2 * z[:, 0] + z[:, 1] ** 2 + e, lambda z, e: 2 * z[:, 0] * z[:, 1] + e),
    "skewed": model(lambda n, rng: rng.lognormal(size=(n, 4)), lambda z, e: z[:, 0] - z[:, 1] + np.sqrt(z[:, 2]) + e),
}


def real_covariates(folder):
    """Models whose Z is 3 to 6 columns of a real table, for each tab-separated table in a folder."""
    return {
        f"{path.stem}, {learner}": _real_model(path, learner)
        for path in sorted(Path(folder).glob("*.tsv"))
        for learner in ("kernel", "sharp kernel", "network", "boosting")
    }


def _real_model(path, learner):
    def draw(n, coupling, rng):
        z, signal = _real_signal(path, learner, int(rng.integers(20)))
        rows = rng.permutation(max(n, len(z)))[:n] % len(z)  # a short table's Z recurs, with fresh noises
        return (*(signal[rows] + noises(n, coupling, rng)), z[rows])

    return draw


@cache
def _real_signal(path, learner, variant):
    """Some columns, and a regression of another column on them, scaled to twice the noise."""
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.neural_network import MLPRegressor

    rng = np.random.default_rng(variant)
    table = pd.read_csv(path, sep="\t").select_dtypes("number").to_numpy(float)
    table = table[rng.permutation(len(table))[:2000]][:, rng.permutation(table.shape[1])[: 4 + variant % 4]]
    scaled = (table - table.mean(axis=0)) / table.std(axis=0)
    regressor = {
        "kernel": KernelRidge(kernel="rbf"),
        "sharp kernel": KernelRidge(kernel="rbf", gamma=0.5, alpha=0.1),
        "network": MLPRegressor(
            hidden_layer_sizes=30, activation="tanh", learning_rate_init=0.01, max_iter=1000, random_state=variant
        ),
        "boosting": GradientBoostingRegressor(n_estimators=50, min_samples_leaf=10, random_state=variant),
    }[learner]
    signal = regressor.fit(scaled[:, 1:], scaled[:, 0]).predict(scaled[:, 1:])
    return table[:, 1:], 2 * signal / signal.std()


def _levels(values, count):
    """Named categories, cut from a number at fixed points and shuffled so that their names have no order."""
    cuts = np.linspace(-1, 1, count - 1) if count > 2 else [0]
    return np.array(list("qdxbmfzakc"))[np.digitize(values, cuts)]


def _with_category(shares, width):
    def covariates(n, rng):
        return pd.DataFrame(rng.normal(size=(n, width))).assign(g=pd.Categorical(rng.choice(len(shares), n, p=shares)))

    return covariates


def _effect(z, *values):
    return np.array(values)[z["g"].astype(int)]


def _array(equation):
    return lambda z, e: np.asarray(equation(z, e))


def _unordered(n, coupling, rng):
    """X is the best of four choices, whose appeal depends on Z in unrelated ways."""
    z = rng.normal(size=(n, 2))
    first, second = noises(n, coupling, rng)
    appeal = z @ [[1, -1, 0, 0], [0, 0, 1, -1]] + np.c_[first, rng.normal(size=(n, 3))]
    return np.array(list("wxyz"))[appeal.argmax(axis=1)], z[:, 0] + z[:, 1] + second, z


MIXED = {
    "binary_x": model(2, lambda z, e: z[:, 0] + e > 0, lambda z, e: np.sin(2 * z[:, 0]) + z[:, 1] + e),
    "categorical_x": model(2, lambda z, e: _levels(index(z) + e, 4), lambda z, e: index(z) + e),
    "categorical_y": model(2, lambda z, e: z[:, 0] ** 2 + e, lambda z, e: _levels(z[:, 0] ** 2 - 1 + e, 3)),
    "categorical_x_and_y": model(2, lambda z, e: _levels(index(z) + e, 3)),
    "unordered_x": _unordered,
    "categorical_z": model(
        _with_category([0.5, 0.3, 0.2], 0), lambda z, e: _effect(z, 0, 2, -1) + e, lambda z, e: _effect(z, 1, -1, 3) + e
    ),
    "slopes_by_level": model(_with_category([0.4, 0.3, 0.3], 1), _array(lambda z, e: _effect(z, 2, -2, 0) * z[0] + e)),
    "rare_levels": model(
        _with_category([0.6, 0.33, *[0.01] * 7], 1),
        _array(lambda z, e: _effect(z, 0, 1, 4, -4, 3, -3, 5, -5, 2) + z[0] + e),
    ),
    "all_categorical": model(_with_category([0.25] * 4, 0), lambda z, e: _levels(_effect(z, -1, 0, 1, 0.5) + e, 3)),
    "zero_inflated": model(
        lambda n, rng: np.maximum(rng.normal(size=(n, 3)), 0), lambda z, e: np.maximum(z.sum(axis=1) - 1 + e, 0)
    ),
    "counts_in_z": model(
        lambda n, rng: rng.poisson(1.5, (n, 3)), lambda z, e: np.sqrt(z[:, 0] * z[:, 1]) + z[:, 2] + e
    ),
}


def _idle_categories(levels, width):
    """Categories that act on nothing, beside numbers that act strongly."""

    def covariates(n, rng):
        idle = {f"idle {i}": pd.Categorical(rng.integers(count, size=n)) for i, count in enumerate(levels)}
        return pd.DataFrame(rng.normal(size=(n, width))).assign(**idle)

    return model(covariates, lambda z, e: 2 * z.iloc[:, :width].to_numpy().sum(axis=1) + e)


def _unnamed_codes(n, coupling, rng):
    """Z is integer codes with about four rows each, and nothing says that they are categories."""
    code, effect = rng.integers(n // 4, size=n), rng.normal(size=n // 4)
    return (*(effect[code] + noises(n, coupling, rng)), code[:, None])


# Nulls that matching rows in Z cannot hold, however many rows there are.
CONFOUNDED = {
    "idle_categories": _idle_categories([2, 2, 2, 2], 2),
    "20_idle_levels": _idle_categories([20], 3),
    "50_idle_levels": _idle_categories([50], 3),
    "smooth": model(5, lambda z, e: np.sin(2 * z[:, 0]) * z[:, 1] + index(z**2) + 0.3 * e),
    "almost_exact": model(3, lambda z, e: z.sum(axis=1) + 0.01 * e),
    "unnamed_codes": _unnamed_codes,
}
