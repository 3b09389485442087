"""Whole causal searches. Run `python -m benchmarks.discovery graphs|pcmci|table TABLE GRAPH ROWS`."""

import re
import sys
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.timing import once, show
from cmitest.adapters import causal_learn
from cmitest.adapters.tigramite import CMIknn

LINKS = [np.positive, np.square, np.abs, lambda v: np.tanh(2 * v), lambda v: np.sin(2 * v), lambda v: np.exp(-(v**2))]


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
    causal_learn.register("cmitest, k = 0.2", k=0.2, random_seed=0)
    pc(data[:100, :4], 0.05, method, show_progress=False)  # loads what the method needs
    start = time.perf_counter()
    graph = pc(data, 0.05, method, show_progress=False).G.graph
    found = {(i, j) for i, j in combinations(range(len(graph)), 2) if graph[i, j]}
    hits = len(found & truth)
    return hits / len(found), hits / len(truth), 2 * hits / (len(found) + len(truth)), time.perf_counter() - start


def score_pc(problems):
    """Searches run side by side, on one core each."""
    methods = ["kci", "rcit", "fisherz", "cmitest, k = 0.2", "cmitest"]
    scores = Parallel(-1)(delayed(search)(method, *problem) for method in methods for problem in problems)
    means = np.reshape(scores, (len(methods), -1, 4)).mean(axis=1)
    show(
        ["test", "precision", "recall", "F1", "seconds"],
        ([name, *row] for name, row in zip(methods, means, strict=True)),
    )


def graphs():
    score_pc([random_graph(np.random.default_rng([2027, i])) for i in range(20)])


def table(path, graph, rows):
    """A tab-separated table, a file with a line `a --> b` for each true edge, and how many rows to use."""
    df = pd.read_csv(path, sep="\t", nrows=int(rows))
    edges = re.findall(r"(\w+) --> (\w+)", Path(graph).read_text())
    score_pc([(df.to_numpy(), {tuple(sorted(map(df.columns.get_loc, edge))) for edge in edges})])


def pcmci(variables=9, n=280, tau_max=2, shuffles=500):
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
    sample = [questions[i] for i in rng.choice(len(questions), 20, replace=False)]
    theirs = len(questions) * np.mean([once(lambda q=q: stock.run_test(*q, tau_max=tau_max)) for q in sample])
    seconds = [once(lambda h=h: run(CMIknn(sig_samples=shuffles, stop_after=h))) for h in (None, 20)]
    print(f"{len(questions)} tests; {found.diagonal(1).sum()} of {variables - 1} lagged links found.")
    rows = zip(["stock, scaled", "cmitest, every shuffle", "cmitest, stopping early"], [theirs, *seconds], strict=True)
    show(["test", "seconds", "ratio"], ((name, time, theirs / time) for name, time in rows))


if __name__ == "__main__":
    {"graphs": graphs, "table": table, "pcmci": pcmci}[sys.argv[1]](*sys.argv[2:])
