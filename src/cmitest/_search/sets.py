"""Sets of nodes as the bits of an integer, which is quick to combine and to use as a key."""

from collections.abc import Iterable, Iterator


def as_set(nodes: Iterable[int]) -> int:
    return sum(1 << int(node) for node in nodes)


def members(nodes: int) -> Iterator[int]:
    """From the lowest."""
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest
