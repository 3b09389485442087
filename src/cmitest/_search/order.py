"""The search over orders of the nodes, in which each takes its best parents from those before it.

It is the best-order score search of Andrews et al. (2023), with random kicks to get out of local optima.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cmitest._search.knowledge import Knowledge
from cmitest._search.score import TIE, Score
from cmitest._search.sets import as_set, members

# These change answers.
KICKS = 2  # for each node. On the benchmark's graphs none did clearly worse, and 3 or 10 no better.
KICKED = 3  # nodes of one family that a kick moves: enough to undo a collider
MAX_WORK = 1_500_000  # of the score. A sparse graph of 500 nodes takes a fifth of it, and a dense one all.


class Move(NamedTuple):
    node: int
    place: int
    gain: float
    parents: dict[int, int]  # the sets that change


def propose(score: Score, knowledge: Knowledge) -> tuple[list[int], bool]:
    """Each node's set of parents in the best graph found, and whether the first climb ended. The draws are fixed."""
    count = len(knowledge.allowed)
    search, everything = Order(score, knowledge, np.random.default_rng(count)), as_set(range(count))
    search.climb(everything)
    settled = score.work < MAX_WORK
    for _ in range(KICKS * count):
        if score.work < MAX_WORK:
            search.kick()
    search.climb(everything)
    return search.parents, settled


class Order:
    def __init__(self, score: Score, knowledge: Knowledge, rng: np.random.Generator) -> None:
        self.score, self.knowledge, self.rng = score, knowledge, rng
        self.nodes = sorted(range(len(knowledge.earlier)), key=lambda node: knowledge.earlier[node].bit_count())
        self.parents = list(knowledge.required)
        for place, node in enumerate(self.nodes):
            self.parents[node] = self._grow_shrink(node, self.parents[node], as_set(self.nodes[:place]))
        self.helpful = [score(node, parents).helpful for node, parents in enumerate(self.parents)]  # speed only

    def total(self) -> float:
        return sum(self.score(node, parents).score for node, parents in enumerate(self.parents))

    def climb(self, unsettled: int) -> None:
        """Move each of these nodes to its best place, and in turn those whose families that changes."""
        while unsettled:
            for node in self.rng.permutation(list(members(unsettled))).tolist():
                if self.score.work >= MAX_WORK:
                    return
                best = max(self.moves(node), key=lambda move: move.gain, default=None)
                if best and best.gain > TIE:
                    unsettled |= self._make(best)
                unsettled &= ~(1 << node)

    def kick(self) -> None:
        """Move part of one family at random and climb again. Go back if that ends lower."""
        before, total, unsettled = (list(self.nodes), list(self.parents), list(self.helpful)), self.total(), 0
        child = int(self.rng.integers(len(self.nodes)))
        for node in [child, *self.rng.permutation(list(members(self.parents[child]))).tolist()][:KICKED]:
            if moves := list(self.moves(node)):
                unsettled |= self._make(moves[self.rng.integers(len(moves))])
        self.climb(unsettled)
        if self.total() < total - TIE:
            self.nodes, self.parents, self.helpful = before

    def moves(self, node: int) -> Iterator[Move]:
        """Slide a node each way, as far as the knowledge lets it. There is a move wherever the graph changes."""
        score, earlier, bit, start = self.score, self.knowledge.earlier, 1 << node, self.nodes.index(node)
        ahead = as_set(self.nodes[:start])
        for later, places in (True, range(start + 1, len(self.nodes))), (False, range(start - 1, -1, -1)):
            before, own, gain = ahead, self.parents[node], 0.0
            changed: dict[int, int] = {}
            family = score(node, own)
            for place in places:
                other = self.nodes[place]
                passed, its = 1 << other, self.parents[other]
                before ^= passed
                if earlier[other] & bit or earlier[node] & passed:
                    break
                if later and (its & bit or family.helpful & passed):
                    new_its = self._grow_shrink(other, its & ~bit, before ^ passed)
                elif not later and (own & passed or self.helpful[other] & bit):
                    new_its = self._grow_shrink(other, its, before | bit)
                else:
                    continue
                new_own = self._grow_shrink(node, own & before, before)
                if (new_own, new_its) != (own, its):
                    gain += score(other, new_its).score - score(other, its).score
                    gain += score(node, new_own).score - family.score
                    own, family, changed = new_own, score(node, new_own), changed | {other: new_its, node: new_own}
                    yield Move(node, place, gain, changed)

    def _make(self, move: Move) -> int:
        """Returns the set of nodes in the families that change."""
        self.nodes.remove(move.node)
        self.nodes.insert(move.place, move.node)
        touched = 0
        for child, parents in move.parents.items():
            touched |= 1 << child | parents | self.parents[child]
            self.parents[child], self.helpful[child] = parents, self.score(child, parents).helpful
        return touched

    def _grow_shrink(self, child: int, parents: int, before: int) -> int:
        """From these parents, add and drop one at a time for as long as the score rises."""
        before &= self.knowledge.allowed[child]
        while True:
            family, required = self.score(child, parents), self.knowledge.required[child]
            if family.helpful & before:
                parents |= 1 << next(node for node in family.ranking if before >> node & 1)
            elif needless := [node for node in family.needless if not required >> node & 1]:
                parents ^= 1 << needless[0]
            else:
                return parents
