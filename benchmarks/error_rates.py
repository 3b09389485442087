"""False positives and power, at level 0.05 unless a table says otherwise.

Run `python -m benchmarks.error_rates [SECTION...]`. With no section, all of them run.
"""

import argparse
from functools import partial
from operator import itemgetter

import numpy as np
from scipy.stats import kstest

from benchmarks import (
    alarm,
    dependent_rows,
    hard_cases,
    held_out_links,
    held_out_nulls,
    links,
    methods,
    models,
    random_nulls,
)
from benchmarks.methods import kci, local, ours, rcit, through_adapter, through_transfer_entropy, unwarned
from benchmarks.rates import LEVEL, Column, pvalues, rates, show_rates
from benchmarks.timing import show

COUPLING = 0.5


def by_size(repeats):
    return {f"{n:,} rows": Column(ours, n, count) for n, count in repeats.items()}


def others(prefix="", coupling=0, repeats=200):
    """The paper's test and the kernel tests, at 400 rows."""
    return {
        f"{prefix}local": Column(local, 400, repeats, coupling),
        f"{prefix}RCIT": Column(rcit, 400, repeats, coupling, slow=True),
        f"{prefix}KCI": Column(kci, 400, repeats // 2, coupling, slow=True),
    }


SIZES = by_size({100: 500, 400: 1000, 1500: 500, 10_000: 200})
POWER = {"power, 400 rows": Column(ours, 400, 500, COUPLING)}
TO_50_000 = SIZES | by_size({50_000: 100}) | POWER | others("400 rows, ", repeats=100)
SIDE_BY_SIDE = {"cmitest": Column(ours, 400, 200)} | others()


def beside_kernels(prefix="", coupling=0, repeats=200):
    """All three on the same data sets of 400 rows."""
    tests = {"cmitest": ours, "RCIT": rcit, "KCI": kci}
    return {prefix + name: Column(test, 400, repeats, coupling, test is not ours) for name, test in tests.items()}


def held_out_power(args):
    """Power on links that set no constant. The t is that of a test which is told the link's form and Z's effect."""
    rates(held_out_links.LINKS, beside_kernels("t = 5, ", 0.25) | beside_kernels("t = 7, ", 0.35), args)


def held_out_level(args):
    """False positives on nulls that set no constant."""
    rates(held_out_nulls.NULLS, beside_kernels("400 rows, ") | by_size({2000: 200, 10_000: 100}), args)


def modified(args):
    """Power on a curve whose sign or size a column of Z sets, and on a spread that follows X."""
    rates(links.MODIFIED, beside_kernels(), args)


def hard_links(args):
    """Power on sorted, designed and coarse tables, beside the textbook's test for each."""

    def row(model, n):
        textbook = methods.pearson if model is hard_cases.postcode_and_region else methods.f_test
        columns = {test: Column(test, n, 200) for test in (ours, textbook)}
        found = [column[model.__name__] for column in pvalues({model.__name__: model}, columns, args).values()]
        return model.__name__, n, *(f"{np.mean(p <= LEVEL):.3f}" for p in found), textbook.__name__, len(found[0])

    rows = (row(model, n) for model, n in hard_cases.LINKS.items() if n <= args.rows)
    show(["model", "rows", "cmitest", "textbook", "its test", "data sets"], rows)


def hard_nulls(args):
    """False positives where Z sets the shape of the noise, or has many levels."""
    rates(hard_cases.INDEPENDENT, by_size({500: 500, 5000: 200, 30_000: 100}), args)


def hard_series(args):
    """False positives on series whose memory is easy to miss."""
    tests = {"with no warning": unwarned, "in all": ours, "blocks": partial(ours, shuffle="blocks")}
    columns = {f"{n} rows, {name}": Column(test, n, 200) for n in (500, 5000) for name, test in tests.items()}
    rates(hard_cases.DEPENDENT, columns, args)


def network(args):
    """Questions on 500 rows of the ALARM network, with the truth by d-separation."""
    tests = {"cmitest": ours, "G-test": methods.g_test, "Pearson": methods.pearson}
    columns = {name: Column(test, 500, 800) for name, test in tests.items()}
    show_rates(pvalues(alarm.questions(args.tables), columns, args), "X and Y are", mean=False)


def grid(args):
    """Power on ten kinds of dependence against five ways for Z to act."""
    found = pvalues(links.GRID, SIDE_BY_SIDE, args)
    show_rates(found, "background", itemgetter(0))
    show_rates(found, "kind", itemgetter(1))
    show_rates(found, "cell", ", ".join)


def further(args):
    """Power on sixteen more kinds of dependence."""
    rates(links.FURTHER, SIDE_BY_SIDE, args)


def ordinary(args):
    """False positives, and then power with the coupling in each sign."""
    found = rates(models.ORDINARY, SIZES | others("400 rows, "), args)
    for sign, coupling in ("power, ", COUPLING), ("reversed, ", -COUPLING):
        rates(models.ORDINARY, {f"{sign}cmitest": Column(ours, 400, 500, coupling)} | others(sign, coupling), args)
    if args.plot:
        _plot({"default": found["400 rows"], 'shuffle="local"': found["400 rows, local"]}, args.plot)


def _plot(panels, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 2, figsize=(8, 3.6), sharey=True, layout="constrained")
    for ax, (title, column) in zip(axes, panels.items(), strict=True):
        for values in column.values():
            ax.ecdf(values, color="#2166ac", alpha=0.5, linewidth=1)
        ax.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1)
        ax.set(title=title, xlabel="p-value on a true null", xlim=(0, 1))
    axes[0].set_ylabel("share at or below")
    figure.savefig(path, dpi=100)


def hard(args):
    rates(models.HARD, TO_50_000, args)


def adversarial(args):
    rates(models.ADVERSARIAL, TO_50_000, args)


def confounded(args):
    rates(models.CONFOUNDED, TO_50_000, args)


def mixed(args):
    rates(models.MIXED, TO_50_000, args)


def real(args):
    """Simulated X and Y on real columns."""
    rates(models.real_covariates(args.tables), TO_50_000, args)


def tigramite(args):
    """Its stock tests, which are slow."""
    for family, flags in (models.ORDINARY | models.HARD, False), (models.MIXED, True):
        test, name = partial(methods.tigramite, mixed=flags), "CMIknnMixed" if flags else "CMIknn"
        rates(family, {name: Column(test, 400, 40, slow=True), "power": Column(test, 400, 20, COUPLING, True)}, args)


def random(args):
    rates(random_nulls.SMOOTH, by_size({400: 500, 5000: 200}) | others("400 rows, ", repeats=100), args)


def tail(args):
    """How many of 200,000 nulls of 50 to 200 rows fall under each level, and that as a multiple of the level."""
    found = pvalues(random_nulls.SMALL, {"all": Column(ours, 200, 200_000 // len(random_nulls.SMALL))}, args)["all"]
    found["**pooled**"], levels = np.concatenate(list(found.values())), [0.05, 0.01, 0.001, 0.0001]
    rows = (
        [name, len(p), *(f"{np.sum(p <= level)} ({np.mean(p <= level) / level:.2f})" for level in levels)]
        for name, p in found.items()
    )
    show(["nulls", "data sets", *map(str, levels)], rows)


def series(args):
    """False positives on rows that depend on each other."""
    tests = {
        "default, with no warning": unwarned,
        "default, in all": ours,
        "blocks": partial(ours, shuffle="blocks"),
        "history=1": through_transfer_entropy,
        "history=0": partial(through_transfer_entropy, history=0),
        "adapter": through_adapter,
        "adapter, given Y's past": partial(through_adapter, own_past=True),
    }
    for n in 300, 1500:
        print(f"\n{n} rows")
        columns = {name: Column(test, n, 500) for name, test in tests.items()}
        columns |= {"guided": Column(partial(ours, shuffle="guided"), n, 100), "power": Column(ours, n, 200, COUPLING)}
        rates(dependent_rows.SERIES | dependent_rows.REPEATED, columns, args)


def sorted_rows(args):
    """Sorting independent rows should change neither false positives nor power."""
    for title, coupling in ("False positives", 0), ("Power", COUPLING):
        print(f"\n{title}")
        columns = {order: Column(partial(_sorted, order), 400, 300, coupling) for order in dependent_rows.ORDERS}
        rates(models.ORDINARY, columns, args)


def _sorted(order, x, y, z, rng):
    return ours(*dependent_rows.in_order(order, x, y, z), rng)


def lagged(args):
    """Power of `transfer_entropy`, on links that weaken as the rows grow."""
    tests = {"cmitest": through_transfer_entropy, "Granger": methods.granger}
    columns = {
        f"{name}, {n} rows, {strength}": Column(test, n, 300, size / n**0.5)
        for n in (300, 1500)
        for strength, size in (("weak", 3), ("strong", 5))
        for name, test in tests.items()
    }
    rates(dependent_rows.LAGGED, columns, args)


def groups(args):
    """Treatments given to whole groups; then subjects in random order; then trials through `transfer_entropy`."""
    tests = {"cmitest": methods.with_groups, "t-test": methods.t_test_of_means}
    for title, t in ("False positives", 0), ("Power", 2.8):
        print(f"\n{title}")
        columns = {
            f"{name}, {count} groups": Column(test, count, 1000, t)
            for count in (20, 50, 200)
            for name, test in tests.items()
        }
        rates(dependent_rows.TREATMENTS, columns, args)
    for model, test in [
        (dependent_rows.scattered_subjects, methods.with_groups),
        (dependent_rows.trials, methods.transfer_entropy_with_groups),
    ]:
        columns = {f"{n} rows": Column(test, n, 1000) for n in (300, 500, 1500)}
        rates({model.__name__: model}, columns | {"power, 500 rows": Column(test, 500, 300, COUPLING)}, args)


def paper(args):
    """Figure 5 of Runge (2018)."""
    tests = {"local": partial(local, k=0.1, n_shuffle=1000), "default": ours}
    scores = {"KS": (0, lambda p: kstest(p, "uniform").statistic), "AUPC": (COUPLING, lambda p: 1 - p.mean())}
    columns = {
        (score, name): Column(test, 1000, 1000, scores[score][0]) for name, test in tests.items() for score in scores
    }
    family = {str(width): models.paper(width) for width in (1, 2, 4, 6, 8, 10)}
    found = pvalues(family, columns, args)
    rows = ([width, *(f"{scores[title[0]][1](found[title][width]):.3f}" for title in found)] for width in family)
    show(["columns of Z", *map(", ".join, found)], rows)


ON_TABLES = [real, network]
SIMULATED = [held_out_power, held_out_level, grid, further, modified, hard_links]
SIMULATED += [ordinary, hard, adversarial, confounded, mixed, random, hard_nulls, tail]
SIMULATED += [series, hard_series, sorted_rows, lagged, groups, paper, tigramite]
SECTIONS = {section.__name__: section for section in SIMULATED + ON_TABLES}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument(
        "--tables", help="a folder with *.tsv for `real`, and alarm.csv.gz and alarm.edges.csv for `network`"
    )
    parser.add_argument("--seed", type=int, default=31)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual number of data sets")
    parser.add_argument("--rows", type=int, default=50_000, help="leave out simulations of more rows than this")
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="leave out KCI, RCIT and tigramite")
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.add_argument("--plot", help="where `ordinary` saves the picture of null p-values")
    args = parser.parse_args()
    possible = [name for name, section in SECTIONS.items() if args.tables or section not in ON_TABLES]
    if refused := [name for name in args.sections if name not in possible]:
        parser.error(f"{refused[0]} needs --tables" if refused[0] in SECTIONS else f"no section is called {refused[0]}")
    for name in args.sections or possible:
        print(f"\n## {name}")
        SECTIONS[name](args)


if __name__ == "__main__":
    main()
