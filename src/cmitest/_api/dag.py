"""Checking a drawn graph against a table."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from cmitest._api.claims import by_text, implied_claims, read_dag
from cmitest._api.many import answer_table
from cmitest._api.tester import CMITest, Keywords, context_of
from cmitest._api.variables import read_variables
from cmitest._core.context import Context
from cmitest._data.table import Question, Table
from cmitest._runtime.errors import InputError

if TYPE_CHECKING:
    from networkx import DiGraph


def check_dag(df: pd.DataFrame, graph: Any, *, unobserved: Any = None, **options: Unpack[Keywords]) -> pd.DataFrame:
    """Test the conditional independences that a directed acyclic graph implies.

    Two nodes with no edge between them are claimed to be independent given the parents of both.
    A claim that fails points to a missing edge, a missing common cause or a wrong direction.

    Parameters
    ----------
    df
        A pandas or Polars frame. Columns that are not in the graph are ignored.
    graph
        `(parent, child)` pairs of column labels; a networkx `DiGraph`, or an object whose `to_networkx()` gives
        one; or text: dagitty's, DOT, Tetrad's, a CSV of edges, or lines of `a -> b`. At most 200 nodes.
        An equivalence class is checked through one of its graphs, since all imply the same.
    unobserved
        Nodes that were not measured, beside any that the graph marks as latent. Other nodes take their place
        in Z, and a pair that none can separate makes no claim.
    **options
        `CMITest`'s options.

    Returns
    -------
    pandas.DataFrame
        The table of `CMITest.test_many`, with a row for each claim, worst first. A claim fails if its
        `pvalue_adjusted`, which here is Benjamini-Yekutieli's, is at most your level. The table is empty
        if the graph claims nothing.

    Examples
    --------
    >>> import numpy as np
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 400))
    >>> df = pd.DataFrame({"a": a, "b": a + b, "c": a + b + a**2 + c})
    >>> claims = check_dag(df, [("a", "b"), ("b", "c")], random_seed=0)
    >>> claims.loc[claims.pvalue_adjusted <= 0.05, ["x", "y", "z"]]
          x     y     z
    0  (a,)  (c,)  (b,)
    """
    tester = CMITest(**options)
    table = Table(df, tester.categorical)
    dag = read_dag(graph, df.columns)
    return answer_claims(table, claims_about(table, dag, unobserved), context_of(tester, table))


def claims_about(table: Table, dag: DiGraph, unobserved: Any) -> list[Question[Hashable]]:
    """The graph's claims, once its names are found in the table."""
    hidden = hidden_nodes(dag, unobserved)
    observed = [node for node in dag if node not in hidden]
    if len(observed) < 2:
        raise InputError(f"A check needs at least 2 observed nodes, and the graph has {len(observed)}. Add its edges.")
    try:
        table.known(observed, "graph's")
    except InputError as error:
        raise InputError(f"{error} If it was not measured, name it in unobserved.", "unobserved") from None
    return implied_claims(dag, hidden)


def hidden_nodes(dag: DiGraph, unobserved: Any) -> set[Hashable]:
    """Those that the graph marks as latent, and `unobserved`: one node, several or None."""
    nodes = Table(pd.DataFrame(columns=pd.Index(list(dag), tupleize_cols=False)), noun="graph")
    spelled = by_text(dag)
    named = [node if node in dag else spelled.get(str(node), node) for node in nodes.labels(unobserved)]
    return {*nodes.known(named, "unobserved"), *(node for node, latent in dag.nodes(data="latent") if latent)}


def answer_claims(
    table: Table, claims: list[Question[Hashable]], context: Context, describe: Callable[[InputError], str] = str
) -> pd.DataFrame:
    """The table of `check_dag`. `describe` words the reason for a claim that cannot be tested."""
    from scipy.stats import false_discovery_control  # slow to import

    read_variables(table, dict.fromkeys(node for claim in claims for role in claim for node in role), context)
    results = answer_table(table, [tuple(map(list, claim)) for claim in claims], context, describe)
    if claims and results["pvalue"].isna().all():
        raise InputError(f"No claim could be tested. {results['reason'][0]}")
    # Claims share columns, and Benjamini-Yekutieli holds however their tests depend on each other. Its margin also
    # covers the tail, where p-values are approximate: Benjamini-Hochberg failed 8% of true graphs at level 0.05.
    tested = results["pvalue"].dropna()
    results["pvalue_adjusted"] = pd.Series(false_discovery_control(tested, method="by"), tested.index, float)
    return results.sort_values(["pvalue", "score"], ascending=[True, False], ignore_index=True)
