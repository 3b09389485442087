"""The command's flags."""

import argparse
import inspect
import io
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from cmitest._api.learning import learn_graph
from cmitest._api.tester import CMITest
from cmitest._core.options import NAN_POLICIES, SHUFFLES, TRANSFORMS
from cmitest.cli.cells import trim

QUOTES = ("strict", "loose", "none")
DESIGN = ("groups", "time", "counts")  # the flags whose columns describe the rows
ALPHA = 0.05
_OPTIONS = inspect.signature(CMITest).parameters
_LEARNING = inspect.signature(learn_graph).parameters


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"cmitest: {message}. See cmitest --help.\n")


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="cmitest",
        usage="%(prog)s TABLE (-x COL... -y COL... | --pairs [COL...]) [-z COL...] [options]\n"
        "       %(prog)s TABLE (--dag FILE | --blanket COL | --learn [COL...]) [options]",
        description="Is X independent of Y, given Z? A test that assumes no form of dependence.",
    )
    parser.add_argument(
        "table",
        type=Path,
        metavar="TABLE",
        help="delimited text, Parquet, Excel, Feather, JSON lines, SAS, SPSS or Stata",
    )
    parser.add_argument("--version", action="version", version=f"cmitest {version('cmitest')}")
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL", "default": []}

    add = parser.add_argument_group("the question").add_argument
    add("-x", **columns, help="the columns of X")
    add("-y", **columns, help="the columns of Y")
    add("-z", **columns, help="the columns to condition on")
    add("--pairs", "--all-pairs", nargs="*", metavar="COL", help="test every pair of these columns, or of all")
    add("--given-rest", action="store_true", help="with --pairs, condition each pair on the other columns too")
    add("--dag", type=Path, metavar="FILE", help="check a graph: dagitty, DOT, Tetrad, a CSV of edges, or 'a -> b'")
    add("--unobserved", **columns, help="with --dag, the nodes that were not measured")
    add("--blanket", metavar="COL", help="find the columns given which this one is independent of the rest")
    add("--among", **columns, help="with --blanket, the candidates (all other columns)")
    add("--learn", nargs="*", metavar="COL", help="learn the causal graph of these columns, or of all")

    add = parser.add_argument_group("with --learn").add_argument
    edge: dict[str, Any] = {"nargs": 2, "action": "append", "metavar": ("FROM", "TO")}
    add("--tiers", nargs="+", action="append", metavar="COL", help="one tier; repeat it for each, earliest first")
    add("--forbidden", **edge, help="an arrow that cannot be; repeat it for more")
    add("--required", **edge, help="an arrow that must be; repeat it for more")
    add("--resamples", type=int, default=0, metavar="N", help="half-samples, for the stability of each edge")

    add = parser.add_argument_group("the test").add_argument
    add("-k", "--k", type=float, help="neighbours: a fraction of the rows, or a count (%(default)s)")
    add("--transform", choices=TRANSFORMS, help="(%(default)s)")
    add(
        "--shuffle", choices=SHUFFLES, help="guided: independent rows; blocks: a series; local: the paper's test (auto)"
    )
    add(
        "--groups", metavar="COL", help="the subject, site or trial of each row, where rows of one depend on each other"
    )
    add("--time", metavar="COL", help="the rows are a series in this column's order; with --groups, a panel")
    add("--counts", metavar="COL", help="how many observations each row stands for")
    add("--n-shuffle", type=int, metavar="N", help="local shuffles (100; under --shuffle local, enough for --alpha)")
    add("--n-shuffle-nbrs", type=int, metavar="N", help="the fewest rows among which X is shuffled (%(default)s)")
    add("--stop-after", type=int, metavar="N", help="stop once N shuffles reach the statistic")
    add("--categorical", **columns, help="columns whose numbers are codes of categories")
    add("--nan-policy", choices=NAN_POLICIES, help="omit drops rows with a missing value (%(default)s)")
    add("--seed", "--random-seed", dest="random_seed", type=int, metavar="N", help="makes the answer repeatable")
    add("--n-jobs", type=int, metavar="N", help="threads; -1 is all cores (%(default)s)")
    add("--progress", action=argparse.BooleanOptionalAction, help="force the progress bar on or off")
    parser.set_defaults(
        **{name: _OPTIONS[name].default for name in _OPTIONS if name not in ("categorical", "n_shuffle")}
    )

    add = parser.add_argument_group("reading the table").add_argument
    add("--sep", metavar="CHAR", help="the separator, if not a comma, semicolon, tab, bar or space")
    add("--decimal", metavar="CHAR", help="the decimal mark (a point)")
    add("--thousands", metavar="CHAR", help="the mark between groups of digits")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y (year first, or a named month)")
    add("--na", nargs="+", action="extend", default=[], metavar="TEXT", help="further marks for a missing value")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="such as cp1252 or utf-16 (UTF-8)")
    add("--quotes", choices=QUOTES, default="strict", help="none makes them ordinary characters (%(default)s)")
    add("--skip-rows", type=int, default=0, metavar="N", help="rows above the header")
    add("--skip-footer", type=int, metavar="N", help="rows below the data; 0 keeps one that looks like a total")
    add("--no-header", action="store_true", help="the first row is data: call the columns 1, 2 and so on")
    add("--row-names", action="store_true", help="each row starts with a name that has no cell in the header")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (the first)")

    output = parser.add_argument_group("output")
    output.add_argument(
        "--alpha", type=float, help=f"the level ({ALPHA}; for an edge of --learn, {_LEARNING['alpha'].default})"
    )
    output.add_argument("--plot", type=Path, metavar="FILE", help="save a picture of the answer")
    output.add_argument(
        "--effect-size",
        action=argparse.BooleanOptionalAction,
        help="with its interval (on for one test, off for --pairs)",
    )
    add = output.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print JSON")
    add("--csv", action="store_true", help="print CSV")

    args = parser.parse_args(argv)
    _check_question(args, parser)
    if args.alpha is None:
        args.alpha = ALPHA if args.learn is None else _LEARNING["alpha"].default
    if not 0 < args.alpha < 1:
        parser.error("--alpha must lie between 0 and 1")
    _check_reading(args, parser)
    return args


def _check_question(args: argparse.Namespace, parser: _Parser) -> None:
    one = bool(args.x or args.y)
    pairs, dag, blanket, learn = (given is not None for given in (args.pairs, args.dag, args.blanket, args.learn))
    if one + pairs + dag + blanket + learn != 1 or bool(args.x) != bool(args.y):
        parser.error("give either -x and -y, or one of --pairs, --dag, --blanket and --learn")
    for flag, given, fits, partner in (
        ("-z", args.z, one or pairs, "-x and -y, or --pairs"),
        ("--effect-size", args.effect_size, one or pairs, "-x and -y, or --pairs"),
        ("--given-rest", args.given_rest, pairs, "--pairs"),
        ("--unobserved", args.unobserved, dag, "--dag"),
        ("--among", args.among, blanket, "--blanket"),
        ("--tiers", args.tiers, learn, "--learn"),
        ("--forbidden", args.forbidden, learn, "--learn"),
        ("--required", args.required, learn, "--learn"),
        ("--resamples", args.resamples, learn, "--learn"),
    ):
        if given and not fits:
            parser.error(f"{flag} goes with {partner}")
    if args.groups is not None and args.shuffle == "local":
        parser.error("--shuffle local takes rows as independent, so it does not go with --groups")


def _check_reading(args: argparse.Namespace, parser: _Parser) -> None:
    if args.skip_rows < 0 or (args.skip_footer or 0) < 0:
        parser.error("--skip-rows and --skip-footer cannot be negative")
    try:
        io.TextIOWrapper(io.BytesIO(), args.encoding)
    except LookupError:
        parser.error(f"there is no --encoding {args.encoding!r}; common ones are cp1252 and utf-16")
    args.sep = "\t" if args.sep in ("\\t", "tab") else args.sep
    for name in ("sep", "decimal", "thousands"):
        if getattr(args, name) is not None and len(getattr(args, name)) != 1:
            parser.error(f"--{name} takes one character")
    if args.thousands == "." and args.decimal is None:
        args.decimal = ","
    if args.thousands is not None and args.thousands.isspace():  # as cells are trimmed
        args.thousands = " "
    if args.thousands is not None and args.thousands == args.decimal:
        parser.error("--decimal and --thousands must differ")
    if not f"{args.decimal}{args.thousands}".isascii():
        parser.error("--decimal and --thousands take an ASCII character")
    args.na = [trim(mark) for mark in args.na]


def options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments for `CMITest`."""
    return {name: getattr(args, name) for name in _OPTIONS if getattr(args, name) is not None}
