"""The questions that the command answers. Each reads its columns, prints, and draws."""

import sys
from argparse import Namespace
from itertools import combinations
from typing import Any

import pandas as pd

from cmitest._api import Table
from cmitest._api.blanket import find_blanket
from cmitest._api.claims import read_dag
from cmitest._api.dag import answer_claims, claims_about, hidden_nodes
from cmitest._api.graph_plots import plot_blanket, plot_dag
from cmitest._api.learning import find_graph
from cmitest._api.many import answer_table
from cmitest._api.plots import plot_pairs
from cmitest._api.tester import CMITest, context_of
from cmitest._core import InputError
from cmitest._core.context import Context
from cmitest._core.options import STOP_AFTER, shuffles_for
from cmitest._core.procedure import answer
from cmitest._core.result import warned
from cmitest._core.size import estimate_size
from cmitest.cli.arguments import DESIGN, options
from cmitest.cli.files import read_table
from cmitest.cli.formats import as_text, for_programs
from cmitest.cli.graph_file import read_graph
from cmitest.cli.header import match_names
from cmitest.cli.messages import in_flags, note
from cmitest.cli.report import describe_test
from cmitest.cli.summaries import describe_blanket, describe_claims, describe_pairs

MAX_PAIRED = 200  # columns


def ask_one(args: Namespace) -> None:
    frame, table = _read(args, args.x + args.y + args.z)
    question, context = table.fields(table.question(args.x, args.y, args.z)), _context(args, table)
    result = warned(answer(question, context))
    size = None if args.effect_size is False else estimate_size(question, context)
    print(describe_test(result, size, frame, args))
    if args.plot:
        _save(result.plot(), args)


def ask_pairs(args: Namespace) -> None:
    frame, table = _read(args, args.pairs + args.z if args.pairs else None)
    names = _listed(frame, args.pairs, args.z, args)
    if not 2 <= len(names) <= MAX_PAIRED:
        raise InputError(f"--pairs takes 2 to {MAX_PAIRED} columns outside -z, but there are {len(names)}. List them.")
    table.question(names[:1], names[1:], args.z)  # too many columns fail the command, not each pair
    questions = [
        (x, y, args.z + [name for name in names if args.given_rest and name not in (x, y)])
        for x, y in combinations(names, 2)
    ]
    results = answer_table(table, questions, _context(args, table, len(questions)), in_flags, bool(args.effect_size))
    if results["pvalue"].isna().all():
        raise InputError(results["reason"][0])
    print(describe_pairs(results, args))
    if args.plot:
        _save(plot_pairs(results, level=args.alpha), args)


def ask_dag(args: Namespace) -> None:
    import networkx as nx

    drawn = read_graph(args.dag)
    hidden = hidden_nodes(drawn, match_names(map(str, drawn), args.unobserved))
    observed = [node for node in drawn if node not in hidden]
    frame, table = _read(args, observed)
    dag = read_dag(nx.relabel_nodes(drawn, dict(zip(observed, match_names(frame.columns, observed), strict=True))))
    claims = claims_about(table, dag, hidden)
    factor = len(claims) * sum(1 / rank for rank in range(1, len(claims) + 1))  # Benjamini-Yekutieli's, on the worst
    results = answer_claims(table, claims, _context(args, table, factor), in_flags)
    print(describe_claims(results, args))
    if args.plot:
        _save(plot_dag(dag, results, level=args.alpha, unobserved=hidden), args)


def ask_blanket(args: Namespace) -> None:
    frame, table = _read(args, [args.blanket, *args.among] if args.among else None)
    (args.blanket,) = match_names(frame.columns, [args.blanket])
    names = _listed(frame, args.among, [args.blanket], args)
    found, notes = find_blanket(table, args.blanket, names, args.alpha, _context(args, table, len(names)), in_flags)
    for message in notes:
        note(message)
    print(describe_blanket(found, len(names), args))
    if args.plot:
        _save(plot_blanket(found, args.blanket), args)


def ask_learn(args: Namespace) -> None:
    frame, table = _read(args, args.learn or None)
    names = _listed(frame, args.learn, [], args)
    knowledge = {
        option: [match_names(frame.columns, given) for given in getattr(args, option) or ()]
        for option in ("tiers", "forbidden", "required")
    }
    context = _context(args, table, len(names))
    graph, notes = find_graph(
        table, names, context, args.alpha, resamples=args.resamples, describe=in_flags, **knowledge
    )
    for message in notes:
        note(message)
    print(for_programs(graph.edges, args) if args.json or args.csv else graph)
    if args.resamples and len(graph.edges) and not args.json and not args.csv:  # the graph's text has no place for it
        print(as_text(graph.edges[["source", "target", "stability"]]), file=sys.stderr)
    if args.plot:
        _save(graph.plot(), args)


def _read(args: Namespace, used: list[str] | None) -> tuple[pd.DataFrame, Table]:
    """The `used` columns, or all. The names in `args` take the table's spelling."""
    if args.groups is not None and match_names(used or [], [args.groups])[0] not in (used or []):
        args.categorical = [*args.categorical, args.groups]  # labels are read as text, whatever they look like
    frame = read_table(args, None if used is None else [*used, *filter(None, [args.time, args.counts])])
    for role in ("x", "y", "z", "categorical"):
        setattr(args, role, match_names(frame.columns, getattr(args, role)))
    for option in DESIGN:
        if (name := getattr(args, option)) is not None:
            setattr(args, option, *match_names(frame.columns, [name]))
    return frame, Table(frame, args.categorical, "table")


def _listed(frame: pd.DataFrame, given: list[str], without: list[str], args: Namespace) -> list[str]:
    """The given columns, or else all but those that describe the rows."""
    design = [getattr(args, option) for option in DESIGN]
    names = match_names(frame.columns, given) or [name for name in frame.columns if name not in design]
    return [name for name in dict.fromkeys(names) if name not in without]


def _context(args: Namespace, table: Table, count: float | None = None) -> Context:
    """The paper's test has a floor, so it gets enough shuffles for one of `count` tests to stand out."""
    if args.shuffle == "local" and args.n_shuffle is None:
        args.n_shuffle = max(1000 if count else 100, shuffles_for(args.alpha / (count or 1)))
        if count and args.stop_after is None:
            args.stop_after = STOP_AFTER
    return context_of(CMITest(**options(args)), table)


def _save(ax: Any, args: Namespace) -> None:
    ax.figure.savefig(args.plot, dpi=150)
