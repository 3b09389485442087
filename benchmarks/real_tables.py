"""Questions on real tables, where the truth is unknown but some answers are plainly wrong."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import methods
from benchmarks.rates import LEVEL, scaled
from benchmarks.timing import show
from cmitest import CMITest

SURE = 1e-4
PLAIN_T = 8


def exchanged(args):
    """Whether the verdict turns on which column is X."""

    def row(name, df):
        questions = _some(_questions(df, [0, 1, df.shape[1] - 2]), args)
        # Each way has its own tester and seed, so that neither a cache nor shared surrogates make them agree.
        ways = [questions, [(y, x, z) for x, y, z in questions]]
        pvalues = np.array(
            [
                CMITest(n_jobs=args.jobs, random_seed=args.seed + i).test_many(df, way).pvalue
                for i, way in enumerate(ways)
            ]
        )
        sure = pvalues.min(axis=0) < SURE
        return name, len(questions), sure.sum(), (pvalues.max(axis=0)[sure] > LEVEL).sum()

    show(
        ["table", "questions", f"either p under {SURE}", "of those, verdicts differ"], (row(*t) for t in _tables(args))
    )


def own_order(args):
    """Whether plain links are still found in tables whose rows are autocorrelated."""

    def row(name, df):
        df = df.select_dtypes("number")
        ranks, questions = df.rank(), _some(_questions(df, [1, 2]), args)
        plain = [(x, y, z) for x, y, z in questions if abs(methods.hac_t(ranks[x], ranks[y], ranks[z])) > PLAIN_T]
        found = Parallel(args.jobs)(delayed(methods.finding)(df[x], df[y], df[z], args.seed) for x, y, z in plain)
        rejected, series = sum(f.pvalue <= LEVEL for f in found), sum(f.shuffle == "blocks" for f in found)
        return name, len(questions), len(plain), series, rejected, rejected / len(plain) if plain else ""

    header = ["table", "questions", f"with t above {PLAIN_T}", "taken as series", "rejected", "share"]
    show(header, (row(*table) for table in _tables(args)))


def _tables(args):
    return ((path.stem, pd.read_csv(path, sep="\t").dropna()) for path in sorted(Path(args.tables).glob("*.tsv")))


def _questions(df, widths):
    return [
        (x, y, list(z))
        for x, y in combinations(df, 2)
        for width in widths
        for z in combinations(df.columns.drop([x, y]), width)
    ]


def _some(questions, args):
    """All of them, unless the scale is below 1."""
    order = np.random.default_rng(args.seed).permutation(len(questions))
    return [questions[i] for i in order[: scaled(len(questions), args)]]
