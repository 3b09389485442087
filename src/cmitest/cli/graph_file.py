"""Reading a graph from a file."""

from pathlib import Path
from typing import TYPE_CHECKING

from cmitest._api.graph_text import MAX_TEXT, parse_graph
from cmitest._core import InputError

if TYPE_CHECKING:
    from networkx import DiGraph


def read_graph(path: Path) -> DiGraph:
    """The graph as it is written. It is checked once its names have the table's spelling, which can merge nodes."""
    with path.open("rb") as file:
        content = file.read(MAX_TEXT + 1)
    if len(content) > MAX_TEXT:
        raise InputError(f"{path} is over the limit of {MAX_TEXT >> 20} MB for a graph. Is it the right file?")
    try:
        return parse_graph(content.decode())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the graph in that encoding.") from None
