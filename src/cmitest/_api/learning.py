"""Learning a graph from a table."""

import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cmitest._api.background import read_knowledge
from cmitest._api.learned import LearnedGraph
from cmitest._api.levels import level_among
from cmitest._api.many import Row, answer_all
from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._api.variables import read_variables
from cmitest._core.context import Context
from cmitest._core.options import check_count
from cmitest._core.row_order import one_warning
from cmitest._data.fields import Field
from cmitest._data.table import Question, Table
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress
from cmitest._search.equivalence import compelled_arrows
from cmitest._search.halves import draw_half
from cmitest._search.judging import Link
from cmitest._search.knowledge import Knowledge
from cmitest._search.procedure import Found, canonical_order, search
from cmitest._search.score import MAX_PARENTS
from cmitest._search.sets import members

MAX_COLUMNS = 1000  # the search's time and memory grow about as their square
MAX_RESAMPLES = 1000  # each is a whole search, and this many give a stability to within 0.03
MIN_ROWS = 20  # with fewer, no link can pass the default level among a few columns


def learn_graph(
    df: pd.DataFrame,
    alpha: float = 0.01,
    tiers: Any = None,
    forbidden: Any = None,
    required: Any = None,
    resamples: int = 0,
    **options: Unpack[Keywords],
) -> LearnedGraph:
    """Learn the causal graph of a table's columns, as far as their independences can tell it.

    A score proposes the graph, and the test judges each edge. It is assumed that there are no cycles, and that
    no common cause of two columns is missing from the table.

    Parameters
    ----------
    df
        A pandas or Polars frame. Each column is a node, but for `groups`, `time` and `counts`. At most 1,000.
    alpha
        The level that each edge must pass. One is only considered if it stands out among the many pairs, so far
        fewer than this share of the unlinked pairs get an edge.
    tiers
        Lists of columns, earliest first. No column causes one of an earlier tier. Those in no tier are free.
    forbidden
        `(source, target)` pairs that cannot be arrows. To keep two columns apart, forbid both directions.
    required
        `(source, target)` pairs that are arrows, whatever their p-values.
    resamples
        How many half-samples to search as well, for the `stability` of each edge.
    **options
        `CMITest`'s options. With `nan_policy="omit"`, each test uses the rows that are complete for it.

    Returns
    -------
    LearnedGraph
        An equivalence class: an edge has an arrow only if the data or the knowledge compel it.

    Examples
    --------
    >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 5)), columns=list("abcde"))
    >>> df["c"] += df.a**2 + df.b
    >>> df["e"] += np.sin(2 * df.d)
    >>> print(learn_graph(df, random_seed=0))
    pdag {
    a -> c
    b -> c
    d -- e
    }
    """
    tester = CMITest(**options)
    table = Table(df, tester.categorical)
    context = context_of(tester, table)
    graph, notes = find_graph(table, list(df.columns), context, alpha, tiers, forbidden, required, resamples)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return graph


def find_graph(
    table: Table,
    columns: Sequence[Hashable],
    context: Context,
    alpha: float = 0.01,
    tiers: Any = None,
    forbidden: Any = None,
    required: Any = None,
    resamples: int = 0,
    describe: Callable[[InputError], str] = str,
) -> tuple[LearnedGraph, list[str]]:
    """The graph of `learn_graph`, and notes on why it may be incomplete. `describe` words an error in one."""
    nodes = [label for label in dict.fromkeys(columns) if label not in context.design.labels]
    _check_sizes(len(nodes), resamples)
    level_among(alpha, len(nodes), context)
    fields = canonical_order(list(read_variables(table, nodes, context).values()))
    knowledge = read_knowledge(table, [column.label for column in fields], tiers, forbidden, required)
    with Progress(0, "tests", context.progress) as bar, one_warning():
        learner = _Learner(fields, context, knowledge, float(alpha), bar)
        links, settled = learner.run()
        edges = learner.edges(links)
        if resamples:
            edges["stability"] = learner.stability(links, resamples)
    return LearnedGraph(tuple(nodes), edges), learner.omissions(links, settled, describe)


def _check_sizes(columns: int, resamples: int) -> None:
    if not 2 <= columns <= MAX_COLUMNS:
        raise InputError(
            f"A graph is learned on 2 to {MAX_COLUMNS:,} columns, but there are {columns:,}. "
            f"Give it {'more' if columns < 2 else 'fewer'}."
        )
    check_count("resamples", resamples, 0, "50 is usual.")
    if resamples > MAX_RESAMPLES:
        raise InputError(f"resamples is limited to {MAX_RESAMPLES:,}; got {resamples:,}. 50 is usual.", "resamples")


@dataclass
class _Learner:
    """Runs the search on one set of rows, and answers its questions."""

    fields: list[Field]
    context: Context
    knowledge: Knowledge
    alpha: float
    bar: Progress
    rows: dict[Link, Row] = field(default_factory=dict)

    def run(self) -> Found:
        counts = self.context.design.counts
        if (n := len(self.fields[0].values) if counts is None else counts.values.sum()) < MIN_ROWS:
            raise InputError(f"There are {n} rows. A graph needs at least {MIN_ROWS}, and hundreds to be of use.")
        found = search(self.fields, self.context.design, self.knowledge, self._test, self.alpha)
        errors = [row.error for row in self.rows.values() if row.error]
        if errors and len(errors) == len(self.rows):
            raise errors[0]
        return found

    def edges(self, links: list[Link]) -> pd.DataFrame:
        arrows = compelled_arrows(((link.node, link.child) for link in links), self.knowledge)
        rows = answer_all(list(map(self._question, links)), self.context, estimates=False, shared=self.bar, slopes=True)
        edges = pd.DataFrame(
            {
                "source": pd.Series([self.fields[link.node].label for link in links], dtype=object),
                "target": pd.Series([self.fields[link.child].label for link in links], dtype=object),
                "directed": np.array([(link.node, link.child) in arrows for link in links], bool),
                "pvalue": np.array([self.rows[link].pvalue for link in links], float),
            }
        )
        edges[["slope", "slope_low", "slope_high"]] = np.reshape([row.slope for row in rows], (-1, 3))
        return edges

    def stability(self, links: list[Link], resamples: int) -> np.ndarray:
        """The share of half-samples in whose graph each pair is joined."""
        options, joined = self.context.options, Counter[frozenset[int]]()
        rng = np.random.default_rng(options.seed)
        for _ in range(resamples):
            kept, design = draw_half(self.context.design, len(self.fields[0].values), options.shuffle == "blocks", rng)
            fields, context = [column.rows(kept) for column in self.fields], replace(self.context, design=design)
            try:
                half = _Learner(fields, context, self.knowledge, self.alpha, self.bar).run()
            except InputError as error:
                raise InputError(f"Half of the data is too little: leave out resamples. {error}", "resamples") from None
            joined.update(frozenset(link[:2]) for link in half.links)
        return np.array([joined[frozenset(link[:2])] / resamples for link in links])

    def omissions(self, links: list[Link], settled: bool, describe: Callable[[InputError], str]) -> list[str]:
        notes = [
            f"Column {self.fields[child].label!r} reached the limit of {MAX_PARENTS} parents. It may have more."
            for child, count in Counter(link.child for link in links).items()
            if count == MAX_PARENTS
        ]
        if not settled:
            notes.append(
                "The graph is so dense that the search stopped at its limit of work, and many edges may be wrong. "
                "That is usual if the columns share hidden causes. Use fewer columns."
            )
        if errors := [(link, row.error) for link, row in self.rows.items() if row.error]:
            (link, error), others = errors[0], f", nor could {len(errors) - 1} more" if errors[1:] else ""
            pair = " and ".join(repr(self.fields[node].label) for node in link[:2])
            notes.append(f"The link between {pair} could not be tested{others}. {describe(error)}")
        return notes

    def _test(self, links: Sequence[Link]) -> list[float]:
        """A question that cannot be answered is no evidence of a link."""
        rows = answer_all(list(map(self._question, links)), self.context, estimates=False, shared=self.bar)
        self.rows.update(zip(links, rows, strict=True))
        return [1.0 if row.error else row.pvalue for row in rows]

    def _question(self, link: Link) -> Question[Field]:
        given = tuple(self.fields[node] for node in members(link.given))
        return Question((self.fields[link.node],), (self.fields[link.child],), given)
