"""Learning a graph from a table."""

import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cmitest._api.background import read_knowledge
from cmitest._api.examiner import Data, Examiner
from cmitest._api.learned import LearnedGraph
from cmitest._api.levels import level_among
from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._api.variables import read_variables
from cmitest._core.context import Context
from cmitest._core.options import check_count
from cmitest._core.row_order import one_warning
from cmitest._data.table import Table
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress
from cmitest._search.equivalence import compelled_arrows
from cmitest._search.judging import Link
from cmitest._search.knowledge import Knowledge
from cmitest._search.procedure import Found, canonical_order, search
from cmitest._search.sampling import draw_half, observations
from cmitest._search.score import MAX_PARENTS

MAX_COLUMNS = 1000  # the search's time and memory grow about as their square
MAX_RESAMPLES = 1000  # each is a whole search, and this many give a stability to within 0.03
MOST_ROWS = 100_000  # that a search uses. They show a correlation of 0.015; twice as many can take several minutes.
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
    fields = canonical_order(list(read_variables(table, nodes, context).values()), context.design)
    labels = [field.label for field in fields]
    knowledge = read_knowledge(table, labels, tiers, forbidden, required)
    data, alpha = Data(fields, context), float(alpha)
    with Progress(0, "tests", context.progress) as bar, one_warning():
        found, examiner = _learn(data, knowledge, alpha, bar)
        edges = _edges(found.links, labels, knowledge, examiner)
        if resamples:
            joined = _joined_in_halves(data, knowledge, alpha, bar, resamples)
            edges["stability"] = np.array([joined[frozenset(link[:2])] / resamples for link in found.links])
    return LearnedGraph(tuple(nodes), edges), _omissions(found, labels, examiner, describe)


def _check_sizes(columns: int, resamples: int) -> None:
    if not 2 <= columns <= MAX_COLUMNS:
        raise InputError(
            f"A graph is learned on 2 to {MAX_COLUMNS:,} columns, but there are {columns:,}. "
            f"Give it {'more' if columns < 2 else 'fewer'}."
        )
    check_count("resamples", resamples, 0, "50 is usual.")
    if resamples > MAX_RESAMPLES:
        raise InputError(f"resamples is limited to {MAX_RESAMPLES:,}; got {resamples:,}. 50 is usual.", "resamples")


def _learn(data: Data, knowledge: Knowledge, alpha: float, bar: Progress) -> tuple[Found, Examiner]:
    if (n := observations(data.context.design, data.n)) < MIN_ROWS:
        raise InputError(f"There are {n} rows. A graph needs at least {MIN_ROWS}, and hundreds to be of use.")
    data = data.sample(MOST_ROWS)
    examiner = Examiner(data, alpha, bar)
    found = search(data.fields, data.context.design, knowledge, examiner.pvalues, alpha)
    errors = [row.error for row in examiner.rows.values() if row.error]
    if errors and len(errors) == len(examiner.rows):
        raise errors[0]
    return found, examiner


def _edges(links: list[Link], labels: list[Hashable], knowledge: Knowledge, examiner: Examiner) -> pd.DataFrame:
    arrows = compelled_arrows(((link.node, link.child) for link in links), knowledge)
    edges = pd.DataFrame(
        {
            "source": pd.Series([labels[link.node] for link in links], dtype=object),
            "target": pd.Series([labels[link.child] for link in links], dtype=object),
            "directed": np.array([(link.node, link.child) in arrows for link in links], bool),
            "pvalue": np.array([examiner.rows[link].pvalue for link in links], float),
        }
    )
    edges[["slope", "slope_low", "slope_high"]] = np.reshape([examiner.rows[link].slope for link in links], (-1, 3))
    return edges


def _joined_in_halves(
    data: Data, knowledge: Knowledge, alpha: float, bar: Progress, resamples: int
) -> Counter[frozenset[int]]:
    """In how many half-samples each pair of nodes has an edge."""
    options, joined = data.context.options, Counter[frozenset[int]]()
    rng = np.random.default_rng(options.seed)
    for _ in range(resamples):
        half = data.part(draw_half(data.context.design, data.n, options.shuffle == "blocks", rng))
        try:
            found = _learn(half, knowledge, alpha, bar)[0]
        except InputError as error:
            raise InputError(f"Half of the data is too little: leave out resamples. {error}", "resamples") from None
        joined.update(frozenset(link[:2]) for link in found.links)
    return joined


def _omissions(
    found: Found, labels: list[Hashable], examiner: Examiner, describe: Callable[[InputError], str]
) -> list[str]:
    notes = [
        f"Column {labels[child]!r} reached the limit of {MAX_PARENTS} parents. It may have more."
        for child, count in Counter(link.child for link in found.links).items()
        if count == MAX_PARENTS
    ]
    if not found.settled:
        notes.append(
            "The graph is so dense that the search stopped at its limit of work, and many edges may be wrong. "
            "That is usual if the columns share hidden causes. Use fewer columns."
        )
    if errors := [(link, row.error) for link, row in examiner.rows.items() if row.error]:
        (link, error), others = errors[0], f", nor could {len(errors) - 1} more" if errors[1:] else ""
        pair = f"{labels[link.node]!r} and {labels[link.child]!r}"
        notes.append(f"The link between {pair} could not be tested{others}. {describe(error)}")
    return notes
