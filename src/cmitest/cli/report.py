"""Reporting a single test."""

import json
from argparse import Namespace

import pandas as pd

from cmitest._api.many import SIZE_COLUMNS
from cmitest._core.result import CMIResult
from cmitest._core.size import EffectSize
from cmitest.cli.formats import for_programs, pvalue_text, records

KINDS = {  # of `CMIResult.evidence`: the column in CSV, and the words
    "trend": ("evidence_trend", "a trend"),
    "curve or spread": ("evidence_curve", "a curve or change of spread"),
    "varies with Z": ("evidence_varies", "a link that varies with {z}"),
    "any form": ("evidence_any", "dependence of no particular form"),
}
NULLS = {
    "guided": "taken as independent (shuffle: guided)",
    "blocks": "taken as a series, in the table's order (shuffle: blocks)",
    "groups": "in groups by {groups} (shuffle: groups)",
    "local": "taken as independent (shuffle: local)",
}


def describe_test(result: CMIResult, size: EffectSize | None, n_rows: int, args: Namespace) -> str:
    if not args.json and not args.csv:
        return "\n".join(_lines(result, size, n_rows, args))
    record = {role: getattr(args, role) for role in "xyz"}
    record |= {name: getattr(result, name) for name in ("statistic", "pvalue", "n_samples", "k")}
    record["n_shuffle"] = len(result.null_distribution)
    record |= {name: getattr(result, name) for name in ("score", "direction", "shuffle", "at_floor", "reason")}
    record |= {name: getattr(size, name) for name in SIZE_COLUMNS if size}
    if args.json:
        return json.dumps(records(pd.DataFrame([record]))[0] | {"evidence": result.evidence})
    evidence = {column: result.evidence.get(kind) for kind, (column, _) in KINDS.items()}
    return for_programs(pd.DataFrame([record | evidence]), args)


def _lines(result: CMIResult, size: EffectSize | None, n_rows: int, args: Namespace) -> list[str]:
    x, y, z = (", ".join(names) for names in (args.x, args.y, args.z))
    given, rows = f", given {z}" if z else "", f"  rows used    {result.n_samples} of {n_rows}"
    lines = [f"Is {x} independent of {y}{given}?"]
    if result.reason:
        return [*lines, rows, result.reason]
    floor = " (the smallest that these shuffles allow)" if result.at_floor else ""
    lines.append(f"  p-value      {pvalue_text(result.pvalue)}{floor}")
    if size:
        lines.append(f"  effect size  {size.reason or _size_text(size)}")
    lines.append(f"  statistic    {result.statistic:.4g} nats (the paper's, at k = {result.k})")
    lines.append(f"{rows}, {NULLS[result.shuffle].format(groups=args.groups)}")
    if result.pvalue <= args.alpha:
        verdict = f"At level {args.alpha:g}, the data show that {x} and {y} are dependent{given}."
        return [*lines, verdict, *_findings(result, x, y, z, args.alpha)]
    if result.shuffle == "local" and 1 / (args.n_shuffle + 1) > args.alpha:
        return [*lines, f"Level {args.alpha:g} cannot be reached with so few shuffles: raise --n-shuffle."]
    verdict = f"At level {args.alpha:g}, no evidence was found that {x} and {y} are dependent{given}."
    return [*lines, verdict, "That does not show that they are independent."]


def _size_text(size: EffectSize) -> str:
    text = f"{size.nats:z.3f} nats ({size.confidence_level:.0%} interval {size.low:z.3f} to {size.high:z.3f})"
    return f"{text}, as strong as a correlation of {size.correlation:.2f}" if size.low > 0 else text


def _findings(result: CMIResult, x: str, y: str, z: str, alpha: float) -> list[str]:
    """The kinds of dependence that pass the level after Bonferroni's correction, strongest first; or the strongest."""
    if not result.evidence:
        return []
    words = {kind: phrase.format(z=z) for kind, (_, phrase) in KINDS.items()}
    if result.direction:
        words["trend"] += f" ({y} {'rises' if result.direction > 0 else 'falls'} as {x} rises)"
    else:
        words["trend"] = "a shift in means or proportions"
    kinds = sorted(result.evidence, key=result.evidence.__getitem__)
    # The neighbour probes answer to every kind, so beside another they tell nothing new.
    found = [kind for kind in kinds if kind != "any form" and result.evidence[kind] <= alpha / len(KINDS)]
    found.sort(key=lambda kind: kind != "trend")  # a strong trend shows in the curves too, so it leads
    return [f"The evidence is of {', and of '.join(words[kind] for kind in found or kinds[:1])}."]
