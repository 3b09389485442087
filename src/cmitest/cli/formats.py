"""Tables as JSON, CSV and text."""

import json
from argparse import Namespace
from typing import Any

import pandas as pd

SMALLEST = 1e-300  # p-values stop here


def for_programs(results: pd.DataFrame, args: Namespace) -> str:
    """The table as --json or --csv asks."""
    if args.json:
        return json.dumps(records(results))
    return _joined(results).map(_inert).to_csv(index=False, lineterminator="\n").rstrip("\n")


def records(results: pd.DataFrame) -> list[dict[Any, Any]]:
    """JSON has no NaN, so it becomes null."""
    return results.astype(object).where(results.notna(), None).to_dict("records")


def as_text(results: pd.DataFrame) -> str:
    """Columns with nothing to say are left out."""
    shown = _joined(results)
    for name in shown.columns.intersection(["pvalue", "pvalue_adjusted"]):
        shown[name] = shown[name].map(pvalue_text, na_action="ignore")
    if "statistic" in shown:  # one number of the kind is enough to read
        del shown["score"]
    if "at_floor" in shown:
        shown["at_floor"] = shown["at_floor"].map({True: "yes", False: ""})
    shown = shown.loc[:, (shown.notna() & shown.ne("")).any()]
    cells = shown.map(lambda cell: "" if pd.isna(cell) else f"{cell:z.4f}" if isinstance(cell, float) else cell)
    return "\n".join(line.rstrip() for line in cells.to_string(index=False).splitlines())


def pvalue_text(pvalue: float) -> str:
    if pvalue <= SMALLEST:
        return f"<{SMALLEST:g}"
    return f"{pvalue:.4f}" if pvalue >= 0.001 else f"{pvalue:.1e}"


def _joined(results: pd.DataFrame) -> pd.DataFrame:
    return results.assign(**{role: results[role].map(", ".join) for role in "xyz" if role in results})


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from reading a column's name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
