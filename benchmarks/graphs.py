"""How well graphs are checked and blankets found. Run `python -m benchmarks.graphs --help`."""

import argparse
import re
import time
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.timing import show
from cmitest import check_dag, markov_blanket

ROWS, NODES, EDGES, FEATURES, LEVEL = 1000, 10, 14, 100, 0.05
CURVES = [np.positive, np.square, np.abs, lambda v: np.tanh(2 * v), lambda v: np.sin(2 * v), lambda v: np.exp(-(v**2))]


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def effect(rng, cause, curves=CURVES):
    """A random curve of the cause, with a random sign and 0.6 to 1.2 times the noise's size."""
    return rng.choice([-1, 1]) * rng.uniform(0.6, 1.2) * standard(rng.choice(curves)(standard(cause)))


def additive(rng, parents):
    return sum(effect(rng, parent) for parent in parents) + rng.normal(size=ROWS)


def interacting(rng, parents):
    product = standard(np.tanh(standard(parents[0])) * np.tanh(standard(parents[-1]))) if len(parents) > 1 else 0
    return additive(rng, parents) + 0.7 * product


def distorted(rng, parents):
    """Skewed or heavy-tailed noise, and an increasing function of the sum."""
    noise = rng.exponential(size=ROWS) if rng.random() < 0.5 else rng.standard_t(5, ROWS)
    total = standard(sum(effect(rng, parent) for parent in parents) + standard(noise))
    return np.exp(total / 3) if rng.random() < 0.5 else np.arcsinh(total)


def mixed(rng, parents):
    """Three nodes in ten are cut into two to four levels."""
    values = additive(rng, parents)
    if rng.random() < 0.3:
        return np.digitize(values, np.quantile(values, [0.4, 0.7, 0.9][: rng.integers(1, 4)])).astype(float)
    return values


def simulate_dag(rng, mechanism):
    pairs = list(combinations(range(NODES), 2))
    dag = nx.empty_graph(NODES, nx.DiGraph)
    dag.add_edges_from(pairs[i] for i in rng.choice(len(pairs), EDGES, replace=False))
    columns = []
    for node in range(NODES):
        columns.append(mechanism(rng, [columns[parent] for parent in dag.pred[node]]))
    return pd.DataFrame(np.transpose(columns)), dag


def heads_the_list(df, dag, edge, **options):
    worst = check_dag(df, nx.restricted_view(dag, [], [edge]), **options).iloc[0]
    return {*worst.x, *worst.y} == set(edge) and worst.pvalue_adjusted <= LEVEL


def dags(args):
    def trial(mechanism, rng):
        df, dag = simulate_dag(rng, mechanism)
        options = {"random_seed": rng, "n_jobs": args.n_jobs}
        fails = check_dag(df, dag, **options).pvalue_adjusted.min() <= LEVEL
        return fails, heads_the_list(df, dag, list(dag.edges)[rng.integers(EDGES)], **options)

    def rates(number, mechanism):
        trials = [trial(mechanism, np.random.default_rng([args.seed, number, i])) for i in range(args.repeats)]
        return mechanism.__name__, *np.mean(trials, axis=0)

    mechanisms = [additive, interacting, distorted, mixed]
    show(
        ["graphs", "true graph fails", "removed edge heads the list"], (rates(*pair) for pair in enumerate(mechanisms))
    )


def sachs(args):
    """The observational rows, against the expert graph without raf -> mek."""
    df = pd.read_csv(args.tables / "sachs.tsv", sep="\t", nrows=853)
    edges = re.findall(r"(\w+) --> (\w+)", (args.tables / "sachs.graph.txt").read_text())
    edges.remove(("raf", "mek"))
    claims = check_dag(df, edges, random_seed=args.seed, n_jobs=args.n_jobs).head(3)
    rows = ((*row.x, *row.y, ", ".join(row.z), row.pvalue_adjusted) for row in claims.itertuples())
    show(["x", "y", "given", "adjusted p-value"], rows)


def chain(rng):
    """Each feature has a correlation of 0.7 with the one before."""
    lags = np.abs(np.subtract.outer(range(FEATURES), range(FEATURES)))
    return rng.normal(size=(ROWS, FEATURES)) @ np.linalg.cholesky(0.7**lags).T


def factors(rng):
    """Five hidden factors make half of each feature's variance."""
    return standard(rng.normal(size=(ROWS, 5)) @ rng.normal(size=(5, FEATURES))) + rng.normal(size=(ROWS, FEATURES))


def tree(rng):
    """Each feature is a noisy curve of an earlier one."""
    features = rng.normal(size=(ROWS, FEATURES))
    for column in range(1, FEATURES):
        features[:, column] += effect(rng, features[:, rng.integers(column)])
    return features


def clusters(rng):
    """Skewed features in tens, with a correlation of about 0.8 within each."""
    return np.exp(
        (2 * rng.normal(size=(ROWS, FEATURES // 10)).repeat(10, axis=1) + rng.normal(size=(ROWS, FEATURES))) / 8
    )


def simulate_blanket(rng, background):
    """Two curved parents, two that act only as a product, a child, and the child's other parent."""
    x = standard(background(rng))
    first, second, left, right, child, spouse = blanket = rng.choice(FEATURES, 6, replace=False)
    y = effect(rng, x[:, first], CURVES[1:]) + effect(rng, x[:, second], CURVES[1:])
    y += standard(x[:, left] * x[:, right]) + rng.normal(size=ROWS)
    x[:, child] = standard(standard(y) + effect(rng, x[:, spouse]) + 0.7 * rng.normal(size=ROWS))
    return x, y, set(blanket)


def selectors(args):
    """Those of scikit-learn that only rank are told the blanket's size."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.feature_selection import SelectFromModel, SelectKBest, mutual_info_regression
    from sklearn.linear_model import LassoCV

    def of(selector):
        return lambda x, y: selector.fit(x, y).get_support(indices=True)

    def ours(x, y):
        return markov_blanket(pd.DataFrame(x).assign(y=y), "y", random_seed=0, n_jobs=args.n_jobs).index

    forest = RandomForestRegressor(random_state=0, n_jobs=args.n_jobs)
    peers = {
        "mutual information, best 6": of(SelectKBest(lambda x, y: mutual_info_regression(x, y, random_state=0), k=6)),
        "lasso": of(SelectFromModel(LassoCV(), threshold=1e-5)),
        "forest, best 6": of(SelectFromModel(forest, threshold=-np.inf, max_features=6)),
    }
    return {"markov_blanket": ours} | ({} if args.no_peers else peers)


def blankets(args):
    def trial(select, number, background, repeat):
        x, y, truth = simulate_blanket(np.random.default_rng([args.seed, number, repeat]), background)
        start = time.perf_counter()
        found = set(select(x, y))
        return 2 * len(found & truth) / (len(found) + len(truth)), time.perf_counter() - start

    def scores(name, select):
        trials = np.array([[trial(select, *pair, i) for i in range(args.repeats)] for pair in enumerate(backgrounds)])
        return name, *trials[..., 0].mean(axis=1), np.median(trials[..., 1])

    backgrounds = [chain, factors, tree, clusters]
    header = ["selector", *(f"F1, {background.__name__}" for background in backgrounds), "median seconds"]
    show(header, (scores(*pair) for pair in selectors(args).items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=(works := {work.__name__: work for work in (dags, sachs, blankets)}))
    parser.add_argument("--repeats", type=int, default=20, help="data sets of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--no-peers", action="store_true", help="leave out scikit-learn's selectors")
    parser.add_argument("--tables", type=Path, default=Path(), help="the folder of sachs.tsv and sachs.graph.txt")
    arguments = parser.parse_args()
    works[arguments.work](arguments)
