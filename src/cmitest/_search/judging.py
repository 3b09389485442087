"""Letting the test drop, add and exchange the edges of a proposed graph."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cmitest._search.features import Features
from cmitest._search.knowledge import Arrow, Knowledge
from cmitest._search.score import MAX_PARENTS
from cmitest._search.screening import screen
from cmitest._search.sets import members

# These change answers.
SUSPECTS = 4  # missing parents of a node that are tested in a round. Testing 10 found no more.
SCREEN_LEVEL = 0.05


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
        self._screens: dict[tuple[int, int], list[int]] = {}

    def run(self) -> dict[Link, float]:
        """Each edge of the final graph, given the other parents of its child, with its p-value."""
        seen = []
        self._prune()
        while self.parents not in seen:
            seen.append(list(self.parents))
            self._complete()
            self._prune()
        return self._ask(self._link(*arrow) for arrow in self._arrows())

    def _prune(self) -> None:
        """Drop each node's weakest parent, for as long as it fails."""
        while True:
            pvalues = self._ask(self._link(*arrow) for arrow in self._arrows() if not self._is_required(*arrow))
            weakest = {link.child: link.node for link, pvalue in pvalues.items() if pvalue > self._alpha}
            if not weakest:
                return
            for child, node in weakest.items():
                self.parents[child] ^= 1 << node

    def _complete(self) -> None:
        """Give each node its strongest suspect, if that passes a strict level or makes a parent needless."""
        import networkx as nx

        count, arrows = len(self.parents), self._arrows()
        level = self._alpha * (len(arrows) + 1) / (count * (count - 1) / 2)  # as Benjamini and Hochberg's next step
        graph = nx.DiGraph(self._knowledge.precedence)
        graph.add_edges_from(arrows)
        suspects = (link for child in range(count) for link in self._suspects(child, nx.descendants(graph, child)))
        passed = {link: pvalue for link, pvalue in self._ask(suspects).items() if pvalue <= self._alpha}
        rivals = self._ask(rival for link, pvalue in passed.items() if pvalue > level for rival in self._rivals(link))
        for link, pvalue in passed.items():
            needless = [rival.node for rival in self._rivals(link) if rivals.get(rival, 0) > self._alpha]
            unchanged = self.parents[link.child] == link.given
            if unchanged and (pvalue <= level or needless) and not nx.has_path(graph, link.child, link.node):
                self.parents[link.child] |= 1 << link.node
                graph.add_edge(link.node, link.child)

    def _suspects(self, child: int, descendants: set[int]) -> list[Link]:
        parents = self.parents[child]
        if parents.bit_count() >= MAX_PARENTS:
            return []
        if (child, parents) not in self._screens:
            pvalues = screen(self._features, child, list(members(parents)))
            ranking = np.argsort(pvalues, kind="stable")
            self._screens[child, parents] = ranking[pvalues[ranking] <= SCREEN_LEVEL].tolist()
        free = self._knowledge.allowed[child] & ~parents
        nodes = [node for node in self._screens[child, parents] if free >> node & 1 and node not in descendants]
        return [Link(node, child, parents) for node in nodes[:SUSPECTS]]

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
