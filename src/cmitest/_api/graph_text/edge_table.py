"""A CSV with a row for each edge."""

import csv
from collections.abc import Iterator
from itertools import product

from cmitest._api.graph_text.sketch import MARKS, Sketch

_HEADERS = (("source", "target"), ("from", "to"), ("parent", "child"), ("cause", "effect"))
_DIRECTED = {"true": "->", "1": "->", "false": "--", "0": "--"}
_KINDS = MARKS | {"undirected": "--", "bidirected": "<>"}


def fits(lines: list[str]) -> bool:
    return _layout(lines) is not None


def read(sketch: Sketch) -> None:
    layout = _layout(sketch.lines)
    assert layout
    separator, source, target = layout
    rows = _rows(sketch, separator)
    header = [name.casefold() for name in next(rows)]
    for cells in rows:
        if len(cells) != len(header):
            raise sketch.error(f"It has {len(cells)} cells, and the header has {len(header)}.")
        row = dict(zip(header, cells, strict=True))
        left, right = row.pop(source), row.pop(target)
        if right:
            sketch.link(left, _ends(row, sketch), right)
        else:
            sketch.node(left)


def _layout(lines: list[str]) -> tuple[str, str, str] | None:
    """The separator, and the columns of an edge's two ends, if the first line names them."""
    first = next((line for line in lines if line.strip(",;\t ")), "").casefold()
    for separator, (source, target) in product(",\t;", _HEADERS):
        if {source, target} <= {cell.strip('" ') for cell in first.split(separator)}:
            return separator, source, target
    return None


def _rows(sketch: Sketch, separator: str) -> Iterator[list[str]]:
    for line in sketch:
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise sketch.error(f"It is not CSV: {error}.") from None
        if line.count('"') % 2:
            raise sketch.error("A quote is not closed.")
        if any(cells):
            yield cells


def _ends(others: dict[str, str], sketch: Sketch) -> str:
    """An edge runs from source to target, unless another of its cells says what kind it is."""
    directed = others.get("directed", "true").casefold()
    if directed not in _DIRECTED:
        raise sketch.error("The column 'directed' must be True or False.")
    return next((_KINDS[cell] for cell in map(str.casefold, others.values()) if cell in _KINDS), _DIRECTED[directed])
