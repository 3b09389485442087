"""False positives and power at level 0.05.

Run `python -m benchmarks.error_rates [SECTION...] [--tables FOLDER] [--seed N] [--scale SHARE]`.
"""

import argparse
import warnings
import zlib
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import kstest

import cmitest
from benchmarks import models
from benchmarks.timing import show
from cmitest.adapters.tigramite import CMIknn

LEVEL = 0.05
COUPLING = 0.5


def ours(x, y, z, rng, **options):
    return cmitest.cmi_test(x, y, z, n_jobs=1, random_seed=rng, **options).pvalue


def causal_learn(x, y, z, rng, method):
    from causallearn.utils.cit import CIT

    return CIT(np.c_[x, y, z], method)(0, 1, range(2, 2 + z.shape[1]))


def tigramite(x, y, z, rng, mixed=False):
    """With 19 shuffles, the fewest that can reach the level."""
    from tigramite.independence_tests import cmiknn, cmiknn_mixed

    frames = [pd.DataFrame(role) for role in (x, y, z)]
    flags = [np.tile([dtype.kind not in "fi" for dtype in frame.dtypes], (len(frame), 1)) * 1 for frame in frames]
    arrays = [
        frame.apply(lambda c: c if c.dtype.kind in "fi" else pd.factorize(c)[0]).to_numpy(float) for frame in frames
    ]
    test = (cmiknn_mixed.CMIknnMixed if mixed else cmiknn.CMIknn)(sig_samples=19, workers=1, seed=rng.integers(2**32))
    return test.run_test_raw(*arrays, *(flags if mixed else ()))[1]


def through_adapter(x, y, z, rng, own_past=False):
    """X a step earlier against Y, given Z a step earlier, as PCMCI would ask."""
    from tigramite.data_processing import DataFrame

    test = CMIknn(seed=rng, workers=1)
    test.set_dataframe(DataFrame(np.c_[x, y, z].astype(float)))
    return test.run_test([(0, -1)], [(1, 0)], [(i, -1) for i in range(2 - own_past, 2 + z.shape[1])], tau_max=1)[1]


def through_transfer_entropy(x, y, z, rng, history):
    return cmitest.transfer_entropy(x, y, z, history=history, n_jobs=1, random_seed=rng).pvalue


def _pvalues(test, name, model, n, coupling, repeats, seed):
    """Data set i is the same for every test."""
    warnings.simplefilter("ignore")
    generators = (np.random.default_rng([seed, zlib.crc32(name.encode()), n, i]) for i in range(repeats))
    return np.array([test(*model(n, coupling, rng), rng) for rng in generators])


def pvalues(family, columns, args):
    """For each model, an array for each column: `(test, rows, coupling, data sets)`."""
    cells = [(name, model, *column) for name, model in family.items() for column in columns]
    found = Parallel(-1)(
        delayed(_pvalues)(test, name, model, n, coupling, max(1, int(repeats * args.scale)), args.seed)
        for name, model, test, n, coupling, repeats in cells
    )
    return {name: found[i * len(columns) : (i + 1) * len(columns)] for i, name in enumerate(family)}


def rates(family, columns, args):
    found = pvalues(family, list(columns.values()), args)
    table = np.array([[np.mean(p <= LEVEL) for p in row] for row in found.values()])
    rows = zip([*family, "**mean**"], [*table, table.mean(axis=0)], strict=True)
    show(["model", *columns], ([name, *(f"{rate:.3f}" for rate in row)] for name, row in rows))
    return found


BY_SIZE = {
    "100 rows": (ours, 100, 0, 300),
    "400 rows": (ours, 400, 0, 1000),
    "1500 rows": (ours, 1500, 0, 300),
    "power, 400 rows": (ours, 400, COUPLING, 1000),
}
LOCAL = {"local, 400 rows": (partial(ours, shuffle="local"), 400, 0, 1000)}


def ordinary(args):
    found = rates(models.ORDINARY, BY_SIZE | LOCAL, args)
    if args.plot:
        from matplotlib import pyplot

        figure, axes = pyplot.subplots(1, 2, figsize=(8, 3.6), sharey=True, layout="constrained")
        for ax, column, title in zip(axes, (1, 4), ('shuffle="guided"', 'shuffle="local"'), strict=True):
            for row in found.values():
                ax.ecdf(row[column], color="#2166ac", alpha=0.5, linewidth=1)
            ax.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1)
            ax.set(title=title, xlabel="p-value on a true null", xlim=(0, 1))
        axes[0].set_ylabel("share at or below")
        figure.savefig(args.plot, dpi=100)


def hard(args):
    rates(models.HARD, BY_SIZE | LOCAL, args)


def adversarial(args):
    rates(models.ADVERSARIAL, BY_SIZE | LOCAL, args)


def real(args):
    if args.tables:
        rates(models.real_covariates(args.tables), BY_SIZE | LOCAL, args)


def mixed(args):
    peer = partial(tigramite, mixed=True)
    rates(models.MIXED, BY_SIZE | {"CMIknnMixed": (peer, 400, 0, 60), "its power": (peer, 400, COUPLING, 60)}, args)


def peers(args):
    tests = {"RCIT": (partial(causal_learn, method="rcit"), 200), "KCI": (partial(causal_learn, method="kci"), 60)}
    columns = {}
    for name, (test, repeats) in (tests | {"tigramite": (tigramite, 40)}).items():
        columns |= {name: (test, 400, 0, repeats), f"{name}'s power": (test, 400, COUPLING, repeats // 2)}
    for family in (models.ORDINARY, models.HARD):
        rates(family, columns, args)


def series(args):
    blocks = partial(ours, shuffle="blocks")
    columns = {
        "blocks": (blocks, 300, 0, 1000),
        "blocks, 1000 rows": (blocks, 1000, 0, 500),
        "its power": (blocks, 1000, COUPLING, 300),
        "guided": (ours, 300, 0, 300),
        "adapter": (through_adapter, 300, 0, 1000),
        "adapter, given Y's past": (partial(through_adapter, own_past=True), 300, 0, 1000),
        "history=1": (partial(through_transfer_entropy, history=1), 300, 0, 1000),
        "history=0": (partial(through_transfer_entropy, history=0), 300, 0, 1000),
    }
    rates(models.SERIES, columns, args)


def choice_of_k(args):
    """Power where the direct dependence runs with, and against, the one through Z."""
    family = {
        "with Z": models.ORDINARY["linear_3"],
        "against Z": models.model(3, lambda z, e: models.index(z) + e, lambda z, e: models.index(z) - e),
    }
    columns = {
        f"k = {k}, coupling {coupling}": (partial(ours, k=k), 400, coupling, 300)
        for coupling in (0, COUPLING, 1)
        for k in (10, 0.1, 0.2)
    }
    rates(family, columns, args)


def search_k(args):
    """At the k that graph searches use."""
    test = partial(ours, k=0.05)
    rates(models.ORDINARY, {"400 rows": (test, 400, 0, 500), "power": (test, 400, COUPLING, 300)}, args)


def paper(args):
    """Figure 5 of Runge (2018)."""
    tests = [partial(ours, k=0.1, n_shuffle=1000, shuffle=shuffle) for shuffle in ("local", "guided")]
    family = {str(width): models.paper(width) for width in (1, 2, 4, 6, 8, 10)}
    found = pvalues(family, [(test, 1000, coupling, 1000) for test in tests for coupling in (0, COUPLING)], args)
    scores = [lambda p: kstest(p, "uniform").statistic, lambda p: 1 - p.mean()] * 2
    rows = ([name, *(f"{score(p):.3f}" for score, p in zip(scores, row, strict=True))] for name, row in found.items())
    show(["columns of Z", "KS, local", "AUPC, local", "KS, guided", "AUPC, guided"], rows)


SECTIONS = {
    f.__name__: f for f in (ordinary, hard, adversarial, real, mixed, peers, series, choice_of_k, search_k, paper)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--tables", help="a folder of tab-separated tables to take real covariates from")
    parser.add_argument("--seed", type=int, default=31)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual number of data sets")
    parser.add_argument("--plot", help="where to save the picture of null p-values")
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        print(f"\n## {section}")
        SECTIONS[section](arguments)
