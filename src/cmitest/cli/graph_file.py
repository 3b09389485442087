"""Reading a graph from a file."""

from pathlib import Path
from typing import TYPE_CHECKING

from cmitest._api.claims import read_dag
from cmitest._api.graph_text import MAX_TEXT
from cmitest._core import InputError

if TYPE_CHECKING:
    from networkx import DiGraph


def read_graph(path: Path) -> "DiGraph":
    with path.open("rb") as file:
        content = file.read(MAX_TEXT + 1)
    if len(content) > MAX_TEXT:
        raise InputError(f"{path} is over the limit of {MAX_TEXT >> 20} MB for a graph. Is it the right file?")
    try:
        return read_dag(content.decode())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the graph in that encoding.") from None
