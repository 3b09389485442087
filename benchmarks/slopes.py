"""The coverage and width of the slope's interval, and how often `varies_with` names the right column.

Run `python -m benchmarks.slopes intervals`, or `... varies`.
"""

import argparse

import numpy as np
from scipy import stats

from benchmarks.known_slopes import CHANGING, CONSTANT, KINDS, SLOPES, confounded, modified
from benchmarks.timing import show
from cmitest import CMITest
from cmitest._api.tester import context_of
from cmitest._core.procedure import answer, decide_with_slope
from cmitest._data.table import fields_of_arrays

LAST = fields_of_arrays(*modified(np.random.default_rng(0), 10), None).z[-1].label


def told_the_form(draw):
    """The half width of the 95% interval from feasible generalised least squares on the true terms, by a sandwich."""
    n, groups = len(draw.x), draw.options.get("groups")
    table = np.c_[draw.y, draw.x, np.ones(n), draw.terms]

    def errors():
        return table[:, 0] - table[:, 1:] @ np.linalg.lstsq(table[:, 1:], table[:, 0])[0]

    e = errors()
    if "time" in draw.options:
        table = table[1:] - (e[1:] @ e[:-1]) / (e @ e) * table[:-1]
    elif groups is not None:
        sizes = np.bincount(groups)
        shared = max((np.sum(np.bincount(groups, e) ** 2) - e @ e) / (sizes @ (sizes - 1)) / e.var(), 0)
        shares = (1 - (1 + sizes * shared / (1 - shared)) ** -0.5) / sizes
        table = table - np.array([(shares * np.bincount(groups, column))[groups] for column in table.T]).T
    parts = np.linalg.pinv(table[:, 1:])[0] * errors()
    parts = parts if groups is None else np.bincount(groups, parts)
    inflation = len(parts) / (len(parts) - 1) * (n - 1) / (n - table.shape[1] + 1)
    return stats.t.ppf(0.975, len(parts) - 1) * np.sqrt(inflation * parts @ parts)


def interval_of(draw):
    """As in `effect_size`, without the time that the nats take."""
    tester = CMITest(n_jobs=1, random_seed=0, **draw.options)
    return decide_with_slope(fields_of_arrays(draw.x, draw.y, draw.z, None), context_of(tester, draw.x))[1]


def intervals(cases, sizes, repeats, seed):
    found = np.empty((len(cases), len(sizes), repeats, 3))
    for case, size, repeat in np.ndindex(found.shape[:3]):
        rng = np.random.default_rng([seed, SLOPES.index(cases[case]), sizes[size], repeat])
        draw = confounded(rng, sizes[size], *cases[case])
        _, low, high = interval_of(draw)
        found[case, size, repeat] = low <= draw.slope <= high, (high - low) / 2, told_the_form(draw)
    covered, ours, theirs = found.mean(axis=2).transpose(2, 0, 1)
    columns = np.c_[covered.mean(axis=1), covered, ours / theirs]
    labelled = [*zip(cases, columns, strict=True), (("all", "", ""), columns.mean(axis=0))]
    titles = ["X", "Y", "rows", "coverage", *(f"{what} at {n}" for what in ("coverage", "width") for n in sizes)]
    show(titles, ([*case, *(f"{value:.3f}" for value in row)] for case, row in labelled))


def named(model, n, repeats, rng):
    """What `varies_with` is in each data set where the test rejects."""
    context = context_of(CMITest(n_jobs=1, random_seed=0, k=1, progress=False))
    results = [answer(fields_of_arrays(*modified(rng, n, **model), None), context) for _ in range(repeats)]
    return [result.varies_with for result in results if result.pvalue <= 0.05]


def varies(sizes, repeats, seed):
    for title, models, counted in (
        ("a changing slope: its column is named", CHANGING, lambda column: column == LAST),
        ("a constant slope: any is named", CONSTANT, lambda column: column is not None),
    ):
        rates = np.empty((len(models), len(sizes)))
        for case, size in np.ndindex(rates.shape):
            rng = np.random.default_rng([seed, len(models), case, sizes[size]])
            rates[case, size] = np.mean([*map(counted, named([*models.values()][case], sizes[size], repeats, rng))])
        labelled = zip([*models, "all"], [*rates, rates.mean(axis=0)], strict=True)
        show([title, *(f"{n} rows" for n in sizes)], ([name, *(f"{r:.2f}" for r in row)] for name, row in labelled))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["intervals", "varies"])
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--x", nargs="+", choices=KINDS, default=KINDS, help="the kinds of X, for intervals")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    if args.what == "intervals":
        intervals(
            [case for case in SLOPES if case[0] in args.x], args.rows or (300, 1000, 5000), args.repeats, args.seed
        )
    else:
        varies(args.rows or (1000,), args.repeats, args.seed)
