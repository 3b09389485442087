"""Letting the test drop, add, exchange and reverse the edges of a proposed graph."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cmitest._search.features import Features
from cmitest._search.knowledge import Arrow, Knowledge
from cmitest._search.score import MAX_PARENTS
from cmitest._search.screening import screen
from cmitest._search.sets import as_set, members

if TYPE_CHECKING:
    from networkx import DiGraph

# These change answers.
SUSPECTS = 4  # missing parents of a node that are tested in a round. Testing 10 found no more.
# Of the level, for a suspect's screen, which is the least of several p-values. On simulated graphs 0.5 and 2 cost more
# tests and let in more false edges, and 0.05 lost true ones.
SCREENED = 0.2
MAX_ROUNDS = MAX_PARENTS  # each can add one parent to a node
# How much lower the level is for adding an edge than for keeping one, which the score has also vouched for.
STRICTER = 10


class Link(NamedTuple):
    """The question whether a node bears on a child, given a set of others."""

    node: int
    child: int
    given: int


Test = Callable[[Sequence[Link]], Sequence[float]]  # gives their p-values


class Judge:
    """Holds a graph as each node's set of parents. Each step asks all its questions in one batch."""

    def __init__(self, parents: list[int], features: Features, knowledge: Knowledge, test: Test, alpha: float) -> None:
        self.parents, self._features, self._knowledge = list(parents), features, knowledge
        self._test, self._alpha = test, alpha
        self._pvalues: dict[Link, float] = {}
        self._screens: dict[tuple[int, int], np.ndarray] = {}
        self._misled: set[int] = set()  # the nodes that have had a parent which the test refuted

    def run(self) -> list[Link]:
        """Each edge of the final graph, given the other parents of its child. The strongest comes first."""
        seen: list[list[int]] = []
        self._prune()
        while self.parents not in seen and len(seen) < MAX_ROUNDS:
            seen.append(list(self.parents))
            self._complete()
            self._prune()
            self._reverse()
        return list(self._ask(self._link(*arrow) for arrow in self._arrows()))

    def _prune(self) -> None:
        """Drop each node's weakest parent, for as long as it fails. Those that pass are asked again only at the end."""
        while failing := self._failing(self._arrows()):
            while failing:
                weakest = {child: parent for parent, child in failing}
                for child, parent in weakest.items():
                    self.parents[child] ^= 1 << parent
                failing = self._failing((parent, child) for parent, child in failing if weakest[child] != parent)

    def _failing(self, arrows: Iterable[Arrow]) -> list[Arrow]:
        """The weakest comes last."""
        pvalues = self._ask(self._link(*arrow) for arrow in arrows if not self._is_required(*arrow))
        self._misled.update(link.child for link, pvalue in pvalues.items() if pvalue > self._alpha)
        level = self._level()
        return [
            link[:2] for link, pvalue in pvalues.items() if pvalue > level / (1 if self._vouched(link) else STRICTER)
        ]

    def _vouched(self, link: Link) -> bool:
        """Whether the score's word counts. It misses how parents interact, and takes their other child to make up."""
        return link.child not in self._misled or (self.parents[link.node] & link.given).bit_count() < 2

    def _level(self) -> float:
        """That at which an edge stays. As in Benjamini and Hochberg's rule, it is lower the fewer pairs are joined."""
        joined = (sum(map(int.bit_count, self.parents)) + 1) / math.comb(len(self.parents), 2)
        return self._alpha * min(STRICTER * joined, 1)

    def _complete(self) -> None:
        """Give each node its strongest suspect, if that passes a strict level or makes a parent needless."""
        import networkx as nx

        graph, level = self._ancestry(), self._level() / STRICTER
        suspects = (link for child in range(len(self.parents)) for link in self._suspects(child, graph, level))
        passed = {link: pvalue for link, pvalue in self._ask(suspects).items() if pvalue <= self._alpha}
        rivals = self._ask(rival for link, pvalue in passed.items() if pvalue > level for rival in self._rivals(link))
        for link, pvalue in passed.items():
            needless = [rival.node for rival in self._rivals(link) if rivals.get(rival, 0) > self._alpha]
            unchanged = self.parents[link.child] == link.given
            if unchanged and (pvalue <= level or needless) and not nx.has_path(graph, link.child, link.node):
                self.parents[link.child] |= 1 << link.node
                graph.add_edge(link.node, link.child)

    def _reverse(self) -> None:
        """Turn an edge round if fewer edges are then needed.

        A child that is taken for a parent makes its other parents seem to be parents too. So an edge is tried if
        its ends share a parent, which one of them would no longer need.
        """
        shared = {}
        for parent, child in self._arrows():
            for other in members(self.parents[parent] & self.parents[child]):
                shared[Link(other, child, self.parents[child] ^ as_set([other, parent]))] = parent, child
                shared[Link(other, parent, self.parents[parent] ^ as_set([other, child]))] = parent, child
        for link, pvalue in reversed(self._ask(shared).items()):
            parent, child = shared[link]
            if pvalue > self._alpha and self._can_reverse(parent, child):
                before, both = list(self.parents), (self.parents[parent] | self.parents[child]) & ~(1 << parent)
                self.parents[child] = both & self._knowledge.allowed[child]
                self.parents[parent] = both & self._knowledge.allowed[parent] | 1 << child
                self._prune()
                if len(self._arrows()) >= sum(map(int.bit_count, before)):
                    self.parents = before

    def _can_reverse(self, parent: int, child: int) -> bool:
        import networkx as nx

        if not (self.parents[child] >> parent & self._knowledge.allowed[parent] >> child & 1):
            return False
        roomy = (self.parents[parent] | self.parents[child]).bit_count() <= MAX_PARENTS
        others = nx.restricted_view(self._ancestry(), [], [(parent, child)])
        return roomy and not self._is_required(parent, child) and not nx.has_path(others, parent, child)

    def _ancestry(self) -> DiGraph:
        """The graph, with a path too wherever the knowledge puts one node before another."""
        graph = self._knowledge.precedence.copy()
        graph.add_edges_from(self._arrows())
        return graph

    def _suspects(self, child: int, graph: DiGraph, level: float) -> list[Link]:
        import networkx as nx

        parents = self.parents[child]
        if parents.bit_count() >= MAX_PARENTS:
            return []
        if (child, parents) not in self._screens:
            self._screens[child, parents] = screen(self._features, child, list(members(parents)))
        pvalues = self._screens[child, parents]
        nodes = set(np.flatnonzero(pvalues <= SCREENED * level).tolist()) - nx.descendants(graph, child)
        free = members(as_set(nodes) & self._knowledge.allowed[child] & ~parents)
        return [Link(node, child, parents) for node in sorted(free, key=pvalues.item)[:SUSPECTS]]

    def _rivals(self, link: Link) -> list[Link]:
        """The parents that may only stand in for a suspect, being joined to it, each given the suspect too."""
        return [
            Link(parent, link.child, link.given ^ 1 << parent | 1 << link.node)
            for parent in members(link.given & ~self._knowledge.required[link.child])
            if self.parents[parent] >> link.node & 1 or self.parents[link.node] >> parent & 1
        ]

    def _arrows(self) -> list[Arrow]:
        return [(parent, child) for child, parents in enumerate(self.parents) for parent in members(parents)]

    def _is_required(self, parent: int, child: int) -> bool:
        return bool(self._knowledge.required[child] >> parent & 1)

    def _link(self, parent: int, child: int) -> Link:
        return Link(parent, child, self.parents[child] ^ 1 << parent)

    def _ask(self, asked: Iterable[Link]) -> dict[Link, float]:
        """Their p-values, from the smallest."""
        links = list(dict.fromkeys(asked))
        if new := [link for link in links if link not in self._pvalues]:
            self._pvalues.update(zip(new, self._test(new), strict=True))
        return {link: self._pvalues[link] for link in sorted(links, key=self._pvalues.__getitem__)}
