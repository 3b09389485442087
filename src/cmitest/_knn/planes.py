"""Selecting among keys of one byte, in 64 lanes at once.

Keys are stored as `planes[bit, group, lane]`: each byte holds one bit of a group of 8 keys, so one
operation on a vector serves 512 keys. A ninth plane marks the keys that are still candidates.
"""

import numpy as np

from cmitest._runtime.bitwise import lowest_bit, ones
from cmitest._runtime.jit import inline, step, unsigned
from cmitest._runtime.vector import Vector, convert, in_any_lane, load, splat, store, where

GROUP = 8
RUNNING = 8
RUN = 15  # groups whose bits can be counted in a signed byte


@inline
def _survivors(planes: np.ndarray, group: int, bit: int, flip: Vector) -> Vector:
    """The running keys that have `bit` set, or clear in the lanes where `flip` is all ones."""
    return load(planes, (RUNNING, group, 0)) & (load(planes, (bit, group, 0)) ^ flip)


@step
def select(planes: np.ndarray, groups: int, rank: Vector, n_bits: int) -> tuple[Vector, Vector]:
    """Each lane's key of the given rank, and what that rank is among the keys that equal it."""
    key, decided, flip = splat(0, rank), RUNNING, splat(0, planes)
    for bit in range(n_bits - 1, -1, -1):
        zeros = splat(0, rank)
        for start in range(0, groups, RUN):
            run = splat(0, planes)
            for group in range(start, min(start + RUN, groups)):
                running = _survivors(planes, group, decided, flip)
                store(planes, (RUNNING, group, 0), running)
                run += ones(running & (load(planes, (bit, group, 0)) ^ -1))
            zeros += convert(run, rank)
        clear = rank < zeros
        key, rank = where(clear, key, key + (1 << bit)), where(clear, rank, rank - zeros)
        decided, flip = bit, where(clear, splat(-1, planes), 0)
    return key, rank


@step
def keep(planes: np.ndarray, groups: int, key: Vector, places: np.ndarray, kept: np.ndarray) -> int:
    """After `select`, list the places whose key is the selected one in some lane. Return their number."""
    count, flip = 0, convert((key & 1) - 1, planes)
    for first in range(0, groups, 8):
        word = 0
        for group in range(min(8, groups - first)):
            word |= (in_any_lane(_survivors(planes, first + group, 0, flip)) & 255) << GROUP * group
        while word:
            kept[unsigned(count)] = places[unsigned(GROUP * first + lowest_bit(word))]
            word &= word - 1
            count += 1
    return count
