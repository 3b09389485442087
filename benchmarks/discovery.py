"""Whole causal searches. Run `python -m benchmarks.discovery SECTION`.

Only the adapters' public calls are used, so with PYTHONPATH set to another checkout's `src` it scores that version.
"""

import argparse
import io
import re
import time
from contextlib import redirect_stdout
from functools import partial
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.timing import once, show
from cmitest.adapters import causal_learn
from cmitest.adapters.tigramite import CMIknn

LINKS = [np.positive, np.square, np.abs, lambda v: np.tanh(2 * v), lambda v: np.sin(2 * v), lambda v: np.exp(-(v**2))]
# These are bounded, so that no loop of links makes a series explode.
STABLE_LINKS = [
    lambda v: 2 * np.tanh(v / 2),
    np.tanh,
    np.sin,
    np.cos,
    lambda v: min(abs(v), 3),
    lambda v: min(v * v, 9) / 3,
]
PC_TESTS = ["kci", "rcit", "fisherz", "cmitest, local", "cmitest"]


def random_graph(rng, variables=8, edges=10, n=500):
    """Each variable is a sum of random functions of its parents, plus noise; and the skeleton."""
    pairs = list(combinations(range(variables), 2))
    skeleton = sorted(pairs[i] for i in rng.choice(len(pairs), edges, replace=False))
    data = rng.normal(size=(n, variables))
    for parent, child in sorted(skeleton, key=lambda edge: edge[1]):
        effect = rng.choice(LINKS)(data[:, parent] / data[:, parent].std())
        data[:, child] += rng.choice([-1, 1]) * rng.uniform(0.6, 1.2) * (effect - effect.mean()) / effect.std()
    return data, set(skeleton)


def search(method, data, truth):
    """The precision, recall and F1 of PC's skeleton, and the seconds that it took."""
    from causallearn.search.ConstraintBased.PC import pc

    causal_learn.register(random_seed=0)
    causal_learn.register("cmitest, local", shuffle="local", random_seed=0)
    pc(data[:100, :4], 0.05, method, show_progress=False)  # loads what the method needs
    start = time.perf_counter()
    graph = pc(data, 0.05, method, show_progress=False).G.graph
    seconds = time.perf_counter() - start
    return *accuracy({(i, j) for i, j in combinations(range(len(graph)), 2) if graph[i, j]}, truth), seconds


def accuracy(found, truth):
    hits = len(found & truth)
    return hits / max(len(found), 1), hits / len(truth), 2 * hits / (len(found) + len(truth))


def score(run, methods, problems, args):
    """Searches run side by side, on one core each."""
    methods = args.methods or methods
    scores = Parallel(args.jobs)(delayed(run)(method, *problem) for method in methods for problem in problems)
    means = np.reshape(scores, (len(methods), -1, 4)).mean(axis=1)
    show(
        ["test", "precision", "recall", "F1", "seconds"],
        ([name, *row] for name, row in zip(methods, means, strict=True)),
    )


def generators(count, args):
    return [np.random.default_rng([args.seed, i]) for i in range(max(1, round(count * args.scale)))]


def graphs(args):
    """PC on 20 graphs of 8 variables and 500 rows."""
    score(search, PC_TESTS, [random_graph(rng) for rng in generators(20, args)], args)


def large(args):
    """PC on one graph of 30 variables and 2000 rows. KCI is too slow to run unasked."""
    problem = random_graph(np.random.default_rng(args.seed), 30, 40, max(100, round(2000 * args.scale)))
    score(search, ["rcit", "fisherz", "cmitest"], [problem], args)


def table(args):
    """PC on a real table."""
    path, graph, rows = args.table
    df = pd.read_csv(path, sep="\t", nrows=int(rows))
    edges = re.findall(r"(\w+) --> (\w+)", Path(graph).read_text())
    truth = {tuple(sorted(map(df.columns.get_loc, edge))) for edge in edges}
    score(search, PC_TESTS, [(df.to_numpy(), truth)], args)


def random_series(rng, variables=5, edges=6, n=500, burn_in=100):
    """Autoregressive series with links at lags 0 to 2; and those links, as (cause, effect, lag)."""
    possible = [(i, j, lag) for i, j in permutations(range(variables), 2) for lag in range(3) if lag or i < j]
    truth = [possible[i] for i in rng.choice(len(possible), edges, replace=False)]
    terms = [(*link, rng.choice(STABLE_LINKS), rng.choice([-1, 1]) * rng.uniform(0.5, 1)) for link in truth]
    own, data = rng.uniform(0.2, 0.8, variables), rng.normal(size=(n + burn_in, variables))
    terms.sort(key=lambda term: term[1])
    for t in range(2, len(data)):
        data[t] += own * data[t - 1]
        for cause, effect, lag, link, weight in terms:
            data[t, effect] += weight * link(data[t - lag, cause])
    return data[burn_in:], set(truth)


def search_series(method, data, truth):
    """As `search`, for PCMCI+. A variable's links to itself do not count, nor does the direction at lag 0."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    def run(series):
        test = {"parcorr": ParCorr, "cmitest": partial(CMIknn, workers=1)}[method]()
        return PCMCI(DataFrame(series), test).run_pcmciplus(tau_max=2, pc_alpha=0.01)["graph"]

    run(data[:100, :2])  # loads what the method needs
    start = time.perf_counter()
    found = {(i, j, lag) for i, j, lag in np.argwhere(run(data) != "") if i < j or (lag and i != j)}
    return *accuracy(found, truth), time.perf_counter() - start


def pcmciplus(args):
    """PCMCI+ on 20 sets of 5 nonlinear series of 500 steps."""
    score(search_series, ["parcorr", "cmitest"], [random_series(rng) for rng in generators(20, args)], args)


def pcmci(args, variables=9, n=280, tau_max=2, shuffles=500):
    """The stock test is timed on a sample of the questions that the search asks, and scaled to all of them."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests import cmiknn
    from tigramite.pcmci import PCMCI

    rng = np.random.default_rng(0)
    data = rng.normal(size=(n, variables))
    for t in range(1, n):
        data[t] += 0.5 * data[t - 1]
        data[t, 1:] += 0.8 * np.tanh(2 * data[t - 1, :-1])
    asked = {}

    class Recording(CMIknn):
        def run_test(self, X, Y, Z=None, **kwargs):
            asked[repr((X, Y, sorted(Z)))] = (X, Y, Z)  # the stock test caches repeats too
            return super().run_test(X, Y, Z, **kwargs)

    def run(test):
        return PCMCI(DataFrame(data), test).run_pcmci(tau_min=1, tau_max=tau_max, pc_alpha=0.05)

    found = run(Recording(sig_samples=shuffles))["graph"][:, :, 1] == "-->"
    stock = cmiknn.CMIknn(sig_samples=shuffles, sig_blocklength=1)
    stock.set_dataframe(DataFrame(data))
    questions = list(asked.values())
    sample = [questions[i] for i in rng.permutation(len(questions))[: max(1, round(20 * args.scale))]]
    theirs = len(questions) * np.mean([once(lambda q=q: stock.run_test(*q, tau_max=tau_max)) for q in sample])
    seconds = [once(lambda h=h: run(CMIknn(sig_samples=shuffles, stop_after=h))) for h in (None, 20)]
    print(f"{len(questions)} tests; {found.diagonal(1).sum()} of {variables - 1} lagged links found.")
    rows = zip(["stock, scaled", "cmitest, every shuffle", "cmitest, stopping early"], [theirs, *seconds], strict=True)
    show(["test", "seconds", "ratio"], ((name, time, theirs / time) for name, time in rows))


def speed(args):
    """The CPU time of PCMCI+ on 5 series of 500 steps and of FCI on 12 variables of 500 rows, on one thread."""
    from causallearn.search.ConstraintBased.FCI import fci
    from tigramite.data_processing import DataFrame
    from tigramite.pcmci import PCMCI

    def pcmci_plus(data):
        PCMCI(DataFrame(data), CMIknn(workers=1)).run_pcmciplus(tau_max=2, pc_alpha=0.01)

    def causal_learn_fci(data):
        with redirect_stdout(io.StringIO()):  # it prints the edges that it orients
            fci(data, causal_learn.register(random_seed=0, n_jobs=1), 0.01, show_progress=False)

    def seconds(run, simulate):
        tables = [simulate(rng)[0] for rng in generators(3, args)]
        run(tables[0][:200])  # loads what the method needs
        start = time.process_time()
        for data in tables:
            run(data)
        return (time.process_time() - start) / len(tables)

    searches = {
        "PCMCI+": (pcmci_plus, random_series),
        "FCI": (causal_learn_fci, partial(random_graph, variables=12, edges=16)),
    }
    show(["search", "CPU seconds"], ([name, seconds(*searches[name])] for name in args.methods or searches))


SECTIONS = {section.__name__: section for section in (graphs, large, table, pcmciplus, pcmci, speed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument(
        "table", nargs="*", help="for `table`: a tab-separated file, a file of edges `a --> b`, and rows"
    )
    parser.add_argument("--methods", nargs="+", help="the tests to run, as the section's table names them")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual amount of data")
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    args = parser.parse_args()
    if len(args.table) != (3 if args.section == "table" else 0):
        parser.error("`table` takes TABLE GRAPH ROWS, and the other sections take nothing")
    SECTIONS[args.section](args)


if __name__ == "__main__":
    main()
