"""Random causal models. Each gives a table whose columns are in random order, and its (parent, child) edges."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.discovery import LINKS

HIDDEN = 16  # units of a network


def scaled(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def weights(rng, count, low, high):
    return rng.uniform(low, high, count) * rng.choice([-1, 1], count)


def network(rng, inputs):
    """One layer of leaky rectifiers, with normal weights."""
    units = inputs @ rng.normal(size=(inputs.shape[1], HIDDEN)) + rng.normal(0, 0.5, HIDDEN)
    return scaled(np.maximum(units, units / 10) @ rng.normal(size=HIDDEN))


def curves(rng, parents):
    bent = np.column_stack([rng.choice(LINKS)(parent) for parent in parents.T])
    return scaled(bent) @ weights(rng, parents.shape[1], 0.5, 1.1)


def linear(rng, parents, noise):
    return parents @ weights(rng, parents.shape[1], 0.3, 1) + noise


def additive(rng, parents, noise):
    return curves(rng, parents) + noise


def network_plus_noise(rng, parents, noise):
    return 1.3 * network(rng, parents) + noise


def noise_inside(rng, parents, noise):
    return network(rng, np.column_stack([parents, 1.7 * noise]))


def products(rng, parents, noise):
    """Parents act in pairs, as products. An odd one acts alone."""
    terms = np.column_stack([parents[:, i : i + 2].prod(axis=1) for i in range(0, parents.shape[1], 2)])
    return scaled(terms) @ weights(rng, terms.shape[1], 0.6, 1.2) + noise


def spreads(rng, parents, noise):
    """Each parent moves either the mean or the spread."""
    moves = rng.random(parents.shape[1]) < 0.5
    effects = np.tanh(parents) * weights(rng, parents.shape[1], 0.6, 1.2)
    return effects[:, moves].sum(axis=1) + np.exp(0.7 * effects[:, ~moves].sum(axis=1)) * noise


def skewed(rng, parents, noise):
    """Linear, with exponential, uniform or heavy-tailed noise."""
    n = len(noise)
    kinds = [rng.exponential(size=n), rng.uniform(size=n), rng.standard_t(3, n)]
    return linear(rng, parents, scaled(kinds[rng.integers(3)]))


def any_pairs(rng, nodes, edges):
    pairs = list(combinations(range(nodes), 2))
    return [pairs[place] for place in rng.permutation(len(pairs))[:edges]]


def hubs(rng, nodes, edges):
    """Each node joins earlier ones, by the square of their degrees. The causal order is then drawn afresh."""
    degrees, pairs = np.ones(nodes), []
    for node, count in enumerate(np.diff(np.linspace(0, edges, nodes).round().astype(int)), 1):
        appeal = degrees[:node] ** 2
        for other in rng.choice(node, min(count, node), replace=False, p=appeal / appeal.sum()):
            pairs.append((other, node))
            degrees[[other, node]] += 1
    place = rng.permutation(nodes).tolist()
    return [tuple(sorted((place[a], place[b]))) for a, b in pairs]


def as_number(rng, values):
    """What is recorded of a node, and what its children see."""
    return values, values


def as_any_type(rng, values):
    kind = rng.choice(["number", "count", "flag", "category"])
    if kind == "count":
        values = rng.poisson(np.exp(1 + np.tanh(values / 2) * 2))
    elif kind == "flag":
        values = values > np.quantile(values, rng.uniform(0.3, 0.7))
    elif kind == "category":
        levels = rng.permutation(4)[np.digitize(values, np.quantile(values, [0.25, 0.5, 0.75]))]
        return pd.Categorical(levels), scaled(levels)
    return values, scaled(values.astype(float))


@dataclass(frozen=True)
class Model:
    mechanism: object
    nodes: int = 20
    edges: int = 30
    rows: int = 1000
    skeleton: object = any_pairs
    record: object = as_number

    def draw(self, rng):
        edges, recorded = self.skeleton(rng, self.nodes, self.edges), []
        values = rng.normal(size=(self.nodes, self.rows))
        for child in range(self.nodes):
            if parents := [a for a, b in edges if b == child]:
                values[child] = scaled(self.mechanism(rng, values[parents].T, values[child]))
            column, values[child] = self.record(rng, values[child])
            recorded.append(column)
        names = rng.permutation(self.nodes).tolist()
        table = pd.DataFrame(dict(zip(names, recorded, strict=True))).sort_index(axis=1)
        return table, {(names[a], names[b]) for a, b in edges}


# The search was tuned on these.
TUNED = {
    "Linear": Model(linear),
    "Additive curves": Model(additive),
    "Network plus noise": Model(network_plus_noise),
    "Noise inside a network": Model(noise_inside),
    "Network plus noise, 60 edges": Model(network_plus_noise, edges=60),
}
LARGE = Model(noise_inside, 100, 150, 2000)
# These came later. Errors on products and spreads led to the step that reverses edges.
LATER = {
    "Hubs": Model(additive, skeleton=hubs),
    "Products of parents": Model(products),
    "Changing spreads": Model(spreads),
    "Skewed and heavy-tailed noise": Model(skewed),
    "Mixed types": Model(linear, record=as_any_type),
}
