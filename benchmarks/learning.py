"""learn_graph beside causal-learn's searches. Run `python -m benchmarks.learning accuracy`, or `speed`."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.causal_models import LARGE, LATER, TUNED, Model, linear
from benchmarks.timing import show
from cmitest import learn_graph
from cmitest._search.equivalence import compelled_arrows
from cmitest._search.knowledge import make_knowledge
from cmitest.adapters import causal_learn

ALPHA = 0.01  # learn_graph's default, which PC is given too
SIZES = ["small", "large", "wide", "long"]
DEPTH = 3  # columns in Z for PC with cmitest, which without a limit took over five minutes on two graphs of hubs


def ours(df, jobs):
    """Each search gives the pairs that it joins, and its arrows."""
    edges = learn_graph(df, random_seed=0, n_jobs=jobs, progress=False).edges
    return set(zip(edges.source, edges.target, strict=True)), set(map(tuple, edges[edges.directed].values[:, :2]))


def pc(df, jobs, test=None, depth=None):
    from causallearn.search.ConstraintBased.PC import pc

    categorical = [label for label in df if df[label].dtype.kind in "Ob"]
    test = test or causal_learn.register(categorical=categorical, random_seed=0, n_jobs=jobs)
    return from_marks(pc(coded(df), ALPHA, test, show_progress=False, max_k=depth).G.graph)


def ges(df, jobs):
    from causallearn.search.ScoreBased.GES import ges

    return from_marks(ges(coded(df))["G"].graph)


def coded(df):
    return df.apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy(float)


def from_marks(marks):
    """In causal-learn's matrix, -1 is a tail and 1 an arrowhead."""
    arrows = (marks == -1) & (marks.T == 1)
    return [set(map(tuple, np.argwhere(found).tolist())) for found in (marks, arrows)]


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth)) if found or truth else 1.0


def scores(search, cases, jobs):
    """The mean F1 of the skeleton, and of the arrows against those that the true graph compels."""
    results = []
    for df, truth in cases:
        pairs, arrows = search(df, jobs)
        compelled = compelled_arrows(truth, make_knowledge(df.columns))
        results.append((f1(set(map(frozenset, pairs)), set(map(frozenset, truth))), f1(arrows, compelled)))
    return "{:.3f} / {:.3f}".format(*np.mean(results, axis=0))


def draws(model, count, *seed):
    return [model.draw(np.random.default_rng([*seed, number])) for number in range(count)]


def known_table(folder, name, **reading):
    df, edges = pd.read_csv(folder / f"{name}.csv.gz", **reading), pd.read_csv(folder / f"{name}.edges.csv")
    truth = {tuple(map(df.columns.get_loc, edge)) for edge in edges.values}
    return df.set_axis(range(df.shape[1]), axis=1), truth


def accuracy(args):
    seeds = {name: (args.seed, number) for number, name in enumerate(TUNED | LATER)}
    searches = {"learn_graph": ours, "PC with cmitest": partial(pc, depth=DEPTH), "GES": ges}

    def simulated():
        for name, model in (TUNED | LATER).items():
            yield name, scores(ours, draws(model, args.graphs, *seeds[name]), args.jobs)

    def beside_peers():
        for name, model in LATER.items():
            cases = draws(model, args.peer_graphs, *seeds[name])
            yield name, *(scores(search, cases, args.jobs) for search in searches.values())

    def others():
        cases = {"100 nodes": draws(LARGE, max(1, args.graphs // 5), args.seed)}
        if args.tables:
            cases["ALARM"] = [known_table(args.tables, "alarm", dtype=str, keep_default_na=False)]
            cases["The light tunnel"] = [known_table(args.tables, "light-tunnel")]
        return ((name, scores(ours, tables, args.jobs)) for name, tables in cases.items())

    def unlinked():
        for nodes, count in (20, 5 * args.graphs), (200, max(1, args.graphs // 5)):
            edges = sum(len(ours(df, args.jobs)[0]) for df, _ in draws(Model(linear, nodes, 0), count, args.seed))
            yield nodes, count, 1000 * edges / (count * nodes * (nodes - 1) / 2)

    show(["Model", "learn_graph"], simulated())
    show(["Data", "learn_graph"], others())
    show(["Unlinked columns", "Tables", "False edges in 1,000 pairs"], unlinked())
    if not args.no_peers:
        show(["Model", *searches], beside_peers())


def cost(search, model, args):
    """Of one search once it is warm: its seconds, its scores, and the peak MB of the process, table and all."""
    search(draws(replace(model, nodes=6, edges=6, rows=1000), 1, args.seed)[0][0], args.jobs)
    df, truth = draws(model, 1, args.seed)[0]
    start = time.perf_counter()
    found = search(df, args.jobs)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, scores(lambda *_: found, [(df, truth)], 1)


def speed(args):
    """One graph of each size, the same for every search."""
    small, fisher = TUNED["Noise inside a network"], {"PC with Fisher's z": partial(pc, test="fisherz")}
    cases = {
        "small": (small, fisher | {"PC with RCIT": partial(pc, test="rcit")}),
        "large": (LARGE, fisher),
        "wide": (replace(small, nodes=500, edges=750, rows=5000), {}),
        "long": (replace(small, rows=1_000_000), {}),
    }

    def rows():
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:  # each has its own peak
            for model, peers in map(cases.get, args.sizes):
                for name, search in ({"learn_graph": ours} | ({} if args.no_peers else peers)).items():
                    yield model.nodes, f"{model.rows:,}", name, *pool.submit(cost, search, model, args).result()

    show(["Columns", "Rows", "Search", "Seconds", "Peak MB", "F1"], rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=["accuracy", "speed"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--graphs", type=int, default=10, help="of each model; a fifth as many of the large ones")
    parser.add_argument("--peer-graphs", type=int, default=1, help="how many of them are given to the peers too")
    parser.add_argument("--tables", type=Path, help="a folder with alarm and light-tunnel, as .csv.gz and .edges.csv")
    parser.add_argument("--no-peers", action="store_true", help="skip causal-learn's searches, which are slow")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES, help="the tables that are timed")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    {"accuracy": accuracy, "speed": speed}[args.section](args)


if __name__ == "__main__":
    main()
