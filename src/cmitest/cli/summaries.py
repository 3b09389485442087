"""Reporting many tests: pairs, the claims of a graph, and a blanket."""

from argparse import Namespace

import pandas as pd

from cmitest.cli.formats import as_text, for_programs


def describe_pairs(results: pd.DataFrame, args: Namespace) -> str:
    count = (results["pvalue_adjusted"] <= args.alpha).sum()
    verdict = f"At a false discovery rate of {args.alpha:g}, {count} of {len(results)} pairs are dependent."
    verdict += _untested(results)
    if count < results["reason"].isna().sum():
        verdict += "\nWhere no evidence was found, that does not show independence."
    return _describe(results, verdict, args)


def describe_claims(results: pd.DataFrame, args: Namespace) -> str:
    if results.empty:
        return _describe(results, "The graph claims no independence, so the data cannot contradict it.", args)
    count, worst = (results["pvalue_adjusted"] <= args.alpha).sum(), results.iloc[0]
    verdict = f"At a false discovery rate of {args.alpha:g}, {count} of the graph's {len(results)} claims fail."
    verdict += _untested(results)
    if count:
        given = f", given {', '.join(worst['z'])}" if worst["z"] else ""
        verdict += f"\nThe worst is that {worst['x'][0]} is independent of {worst['y'][0]}{given}."
    else:
        verdict += "\nNo evidence was found against the graph. That does not show that it is true."
    return _describe(results, verdict, args)


def describe_blanket(found: pd.DataFrame, n_candidates: int, args: Namespace) -> str:
    verdict = f"At level {args.alpha:g}, the blanket of {args.blanket} holds {len(found)} of {n_candidates} columns."
    if len(found) < n_candidates:
        verdict += "\nNo evidence was found that the others add anything. That does not show independence."
    return _describe(found.reset_index(), verdict, args)


def _untested(results: pd.DataFrame) -> str:
    count = results["reason"].notna().sum()
    return f" {count} could not be tested." if count else ""


def _describe(results: pd.DataFrame, verdict: str, args: Namespace) -> str:
    if args.shuffle == "local":
        results = results.assign(at_floor=results["pvalue"] == 1 / (args.n_shuffle + 1))
    if args.json or args.csv:
        return for_programs(results, args)
    return verdict if results.empty else f"{as_text(results)}\n{verdict}"
