"""Running the command."""

import sys
from argparse import Namespace
from itertools import combinations
from typing import Any

import pandas as pd

from cmitest._api import Table
from cmitest._api.many import answer_table
from cmitest._api.plots import plot_pairs
from cmitest._api.tester import CMITest, context_of
from cmitest._core import InputError
from cmitest._core.options import STOP_AFTER, shuffles_for
from cmitest._core.procedure import answer
from cmitest.cli.arguments import in_flags, options, parse
from cmitest.cli.files import read_table
from cmitest.cli.header import match_names
from cmitest.cli.report import describe_pairs, describe_test

MAX_PAIRED = 200  # columns


def main(argv: list[str] | None = None) -> int:
    args = parse(argv)
    try:
        frame = read_table(args, _used(args))
        for role in ("x", "y", "z", "categorical"):
            setattr(args, role, match_names(frame.columns, getattr(args, role)))
        (_test_one if args.pairs is None else _test_pairs)(frame, args)
    except InputError as error:
        return _fail(in_flags(error))
    except (ValueError, ImportError) as error:  # as when pandas refuses a separator, or Matplotlib a file type
        return _fail(" ".join(str(error).split()))
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _fail(f"Cannot open {error.filename}: {error.strerror}.")
    except MemoryError:
        return _fail("There is not enough memory. Use fewer columns, or a random sample of the rows.")
    except KeyboardInterrupt:
        return 130
    return 0


def _used(args: Namespace) -> list[str] | None:
    """The columns that the question names, or None if it is about all of them."""
    return None if args.pairs == [] else args.x + args.y + args.z + (args.pairs or [])


def _test_one(frame: pd.DataFrame, args: Namespace) -> None:
    if args.n_shuffle is None:
        args.n_shuffle = max(100, shuffles_for(args.alpha))
    table = Table(frame, args.categorical, "table")
    result = answer(table.fields(table.question(args.x, args.y, args.z)), context_of(CMITest(**options(args))))
    print(describe_test(result, len(frame), args))
    if args.plot:
        _save(result.plot(), args)


def _test_pairs(frame: pd.DataFrame, args: Namespace) -> None:
    listed = match_names(frame.columns, args.pairs) or frame.columns
    names = [name for name in dict.fromkeys(listed) if name not in args.z]
    if not 2 <= len(names) <= MAX_PAIRED:
        raise InputError(f"--pairs takes 2 to {MAX_PAIRED} columns outside -z, but there are {len(names)}. List them.")
    table = Table(frame, args.categorical, "table")
    table.question(names[:1], names[1:], args.z)  # too many columns fail the command, not each pair
    questions = [
        (x, y, args.z + [name for name in names if args.given_rest and name not in (x, y)])
        for x, y in combinations(names, 2)
    ]
    if args.n_shuffle is None:  # enough that one dependent pair can stand out among them all
        args.n_shuffle = max(1000, shuffles_for(args.alpha / len(questions)))
        args.stop_after = STOP_AFTER if args.stop_after is None else args.stop_after
    results = answer_table(table, questions, context_of(CMITest(**options(args))), in_flags)
    if results["reason"].notna().all():
        raise InputError(results["reason"][0])
    print(describe_pairs(results, args))
    if args.plot:
        _save(plot_pairs(results, level=args.alpha), args)


def _save(ax: Any, args: Namespace) -> None:
    ax.figure.savefig(args.plot, dpi=150)


def _fail(message: str) -> int:
    print(f"cmitest: {message}", file=sys.stderr)
    return 2
