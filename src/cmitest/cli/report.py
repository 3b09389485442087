"""Reporting a single test."""

import json
from argparse import Namespace

import pandas as pd

from cmitest._api.many import SIZE_COLUMNS
from cmitest._core.result import CMIResult
from cmitest._core.size import EffectSize
from cmitest.cli.formats import for_programs, pvalue_text, records
from cmitest.cli.slope import slope_sentence

KINDS = {  # of `CMIResult.evidence`: the column in CSV, and the words
    "trend": ("evidence_trend", "a trend"),
    "curve or spread": ("evidence_curve", "a curve or change of spread"),
    "varies with Z": ("evidence_varies", "a link that varies with {z}"),
    "any form": ("evidence_any", "dependence of no particular form"),
}
CAUSES = {  # of dropped rows: the column in CSV, and the words
    "missing values": ("dropped_missing", "with missing values"),
    "copies": ("dropped_copies", "as copies of other rows"),
    "alone in a level of Z": ("dropped_alone", "as alone in a level of Z"),
}


def describe_test(result: CMIResult, size: EffectSize | None, frame: pd.DataFrame, args: Namespace) -> str:
    if not args.json and not args.csv:
        return "\n".join(_lines(result, size, frame, args))
    record = {role: getattr(args, role) for role in "xyz"}
    record |= {name: getattr(result, name) for name in ("statistic", "pvalue", "n_samples", "k")}
    record["n_shuffle"] = len(result.null_distribution)
    record |= {name: getattr(result, name) for name in ("score", "direction", "shuffle", "at_floor", "reason")}
    record |= {name: getattr(size, name) for name in SIZE_COLUMNS if size}
    record["varies_with"] = result.varies_with
    levels = {side: [str(level) for level in pair] for side, pair in result.levels.items()}
    dropped = (size.dropped if size else {}) | result.dropped
    if args.json:
        nested = {"evidence": result.evidence, "levels": levels, "dropped": dropped}
        return json.dumps(records(pd.DataFrame([record]))[0] | nested)
    record |= {column: result.evidence.get(kind) for kind, (column, _) in KINDS.items()}
    for side in "xy":
        record[f"{side}_lower"], record[f"{side}_higher"] = levels.get(side, (None, None))
    record |= {column: dropped.get(cause, 0) for cause, (column, _) in CAUSES.items()}
    return for_programs(pd.DataFrame([record]), args)


def _lines(result: CMIResult, size: EffectSize | None, frame: pd.DataFrame, args: Namespace) -> list[str]:
    rows = f"  rows used    {result.n_samples} of {result.n_samples + sum(result.dropped.values())}"
    rows += f" counted in {args.counts}" if args.counts else ""
    dropped = [f"  dropped      {text}"] if (text := _dropped_text(result, size)) else []
    if result.reason:
        return [result.reason, rows, *dropped]
    slope = slope_sentence(size, frame, args) if size else None
    lines = [*filter(None, [slope]), *_verdict(result, bool(slope), args)]
    if size:
        lines.append(f"  effect size  {size.reason or _size_text(size)}")
    lines.append(f"  statistic    {result.statistic:.4g} nats (the paper's, at k = {result.k})")
    return [*lines, f"{rows}, {_null_text(result, args)} (shuffle: {result.shuffle})", *dropped]


def _verdict(result: CMIResult, has_slope: bool, args: Namespace) -> list[str]:
    x, y, z = (", ".join(names) for names in (args.x, args.y, args.z))
    pvalue = f"p = {pvalue_text(result.pvalue)}".replace("= <", "< ")
    pvalue += ", the smallest that these shuffles allow" if result.at_floor else ""
    claim = f"{x} and {y} are dependent{z and f', given {z}'} ({pvalue})"
    if result.pvalue <= args.alpha:
        return [f"At level {args.alpha:g}, the data show that {claim}.", *_findings(result, x, y, z, has_slope, args)]
    if result.shuffle == "local" and 1 / (args.n_shuffle + 1) > args.alpha:
        return [f"Level {args.alpha:g} cannot be reached with so few shuffles ({pvalue}): raise --n-shuffle."]
    return [
        f"At level {args.alpha:g}, no evidence was found that {claim}.",
        "That does not show that they are independent.",
    ]


def _null_text(result: CMIResult, args: Namespace) -> str:
    if result.shuffle == "groups":
        return f"in groups by {args.groups}"
    if result.shuffle != "blocks":
        return "taken as independent"
    order = f"order of {args.time}" if args.time else "the table's order"
    return f"taken as a series{f' for each {args.groups}' if args.groups else ''}, in {order}"


def _dropped_text(result: CMIResult, size: EffectSize | None) -> str:
    further = {cause: count for cause, count in (size.dropped if size else {}).items() if cause not in result.dropped}
    test, sizes = (
        " and ".join(f"{count} {CAUSES[cause][1]}" for cause, count in dropped.items())
        for dropped in (result.dropped, further)
    )
    return "; ".join(filter(None, [test, sizes and f"from the slope and effect size only, {sizes}"]))


def _size_text(size: EffectSize) -> str:
    text = f"{size.nats:z.3f} nats ({size.confidence_level:.0%} interval {size.low:z.3f} to {size.high:z.3f})"
    return f"{text}, as strong as a correlation of {size.correlation:.2f}" if size.low > 0 else text


def _findings(result: CMIResult, x: str, y: str, z: str, has_slope: bool, args: Namespace) -> list[str]:
    """The kinds of dependence that pass the level after Bonferroni's correction, strongest first; or the strongest."""
    if not result.evidence:
        return []
    words = {kind: phrase.format(z=result.varies_with or z) for kind, (_, phrase) in KINDS.items()}
    words["trend"] = f"a trend ({_direction(result, x, y)})" if result.direction else "a shift in means or proportions"
    kinds = sorted(result.evidence, key=result.evidence.__getitem__)
    # The neighbour probes answer to every kind, so beside another they tell nothing new. The probes of a varying link
    # answer to a strong steady one too, so they count only if a column was singled out.
    passed = {kind: result.evidence[kind] <= args.alpha / len(KINDS) for kind in kinds}
    passed |= {"any form": False, "varies with Z": result.varies_with is not None}
    found = sorted(filter(passed.get, kinds), key=lambda kind: kind != "trend") or kinds[:1]  # a trend leads
    average = " The slope is only an average." if has_slope and found != ["trend"] else ""
    return [f"The evidence is of {', and of '.join(words[kind] for kind in found)}.{average}"]


def _direction(result: CMIResult, x: str, y: str) -> str:
    up, levels = result.direction > 0, result.levels
    if "y" in levels:
        change = f"{y} = {levels['y'][1]} is {'more' if up else 'less'} common"
    else:
        change = f"{y} is {'higher' if up else 'lower'}" if "x" in levels else f"{y} {'rises' if up else 'falls'}"
    return f"{change} for {x} = {levels['x'][1]}" if "x" in levels else f"{change} as {x} rises"
