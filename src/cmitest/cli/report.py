"""Printing results."""

import json
from argparse import Namespace
from typing import Any

import pandas as pd

from cmitest._core.result import CMIResult


def describe_test(result: CMIResult, n_rows: int, args: Namespace) -> str:
    record = {
        "x": args.x,
        "y": args.y,
        "z": args.z,
        "statistic": result.statistic,
        "pvalue": result.pvalue,
        "n_samples": result.n_samples,
        "k": result.k,
        "n_shuffle": len(result.null_distribution),
    }
    if args.json:
        return json.dumps(record)
    if args.csv:
        return _csv(pd.DataFrame([record]))
    x, y, given = ", ".join(args.x), ", ".join(args.y), f", given {', '.join(args.z)}" if args.z else ""
    smallest = 1 / (args.n_shuffle + 1)
    floor = " (the smallest that these shuffles allow)" if result.pvalue == smallest else ""
    if result.pvalue <= args.alpha:
        verdict = f"At level {args.alpha:g}, the data show that {x} and {y} are dependent{given}."
    elif smallest > args.alpha:
        verdict = f"Level {args.alpha:g} cannot be reached with so few shuffles: raise --n-shuffle."
    else:
        verdict = f"At level {args.alpha:g}, the data show no dependence between {x} and {y}{given}."
    return "\n".join(
        [
            f"Is {x} independent of {y}{given}?",
            f"  statistic  {result.statistic:.4g} nats",
            f"  p-value    {result.pvalue:.4g}{floor}",
            f"  rows used  {result.n_samples} of {n_rows}",
            verdict,
        ]
    )


def describe_pairs(results: pd.DataFrame, args: Namespace) -> str:
    if args.json:
        return json.dumps(results.astype(object).where(results.notna(), None).to_dict("records"))
    if args.csv:
        return _csv(results)
    shown = _joined(results).fillna({"reason": ""})
    shown = shown.drop(columns=[name for name in ("z", "reason") if not shown[name].any()])
    count = (results["pvalue_adjusted"] <= args.alpha).sum()
    verdict = f"At a false discovery rate of {args.alpha:g}, {count} of {len(results)} pairs are dependent."
    return f"{shown.to_string(index=False, float_format='{:.4f}'.format)}\n{verdict}"


def _joined(results: pd.DataFrame) -> pd.DataFrame:
    return results.assign(**{role: results[role].map(", ".join) for role in "xyz"})


def _csv(results: pd.DataFrame) -> str:
    return _joined(results).map(_inert).to_csv(index=False, lineterminator="\n").rstrip("\n")


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from reading a column's name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
