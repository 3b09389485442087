"""Reading the `tiers`, `forbidden` and `required` of a search."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from cmitest._data.table import Table
from cmitest._runtime.errors import InputError
from cmitest._search.knowledge import Arrow, Knowledge, make_knowledge


def read_knowledge(table: Table, labels: Sequence[Hashable], tiers: Any, forbidden: Any, required: Any) -> Knowledge:
    """Nodes are numbered by their places in `labels`."""
    places = {label: place for place, label in enumerate(labels)}

    def nodes(given: Any, option: str) -> list[int]:
        named = table.known(given, option)
        if outside := [label for label in named if label not in places]:
            raise InputError(f"{option} names {outside[0]!r}, which is not a node of the graph. Remove it.", option)
        return [places[label] for label in named]

    def arrows(given: Any, option: str) -> list[Arrow]:
        found = []
        for pair in _items(given, option, "(source, target) pairs", dict):
            ends = nodes(pair, option) if isinstance(pair, tuple | list) and len(pair) == 2 else []
            if len(ends) != 2:
                raise InputError(
                    f"Each edge of {option} must be a (source, target) pair of two columns; got {pair!r:.60}.", option
                )
            found.append((ends[0], ends[1]))
        return found

    ranks = [
        nodes(tier, "tiers") for tier in _items(tiers, "tiers", "lists of columns, in order", set | frozenset | dict)
    ]
    return make_knowledge(labels, ranks, arrows(forbidden, "forbidden"), arrows(required, "required"))


def _items(given: Any, option: str, kind: str, refused: Any) -> Iterable[Any]:
    if given is None:
        return ()
    if not isinstance(given, Iterable) or isinstance(given, str | bytes | refused):
        raise InputError(f"{option} must be a list of {kind}; got {given!r:.60}.", option)
    return given
