"""Random numbers for kernels: the SplitMix64 generator of Steele, Lea and Flood.

Each surrogate has a stream of its own, so it is the same whoever draws it, in whatever batch.
"""

import numpy as np

from cmitest._runtime.jit import inline, step

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@inline
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def word_at(stream: int | np.uint64, index: int) -> np.uint64:
    """64 random bits. They can serve as a stream in turn."""
    return _mix(np.uint64(stream) + np.uint64(index) * _GOLDEN)


@inline
def below(word: np.uint64, limit: int) -> np.uint64:
    """A number in `range(limit)`, from the word's upper half."""
    return ((word >> _HALF) * np.uint64(limit)) >> _HALF


@inline
def also_below(word: np.uint64, limit: int) -> np.uint64:
    """Another, independent of the first."""
    return below(word << _HALF, limit)


@step
def permute(stream: np.uint64, out: np.ndarray) -> None:
    """Fill `out` with a random permutation, from the upper halves of the stream's first words."""
    for i in range(len(out)):
        pick = below(word_at(stream, i), i + 1)
        out[i] = out[pick]
        out[pick] = i
