"""The options of a test, checked once."""

import math
import secrets
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from cmitest._runtime.errors import InputError

TRANSFORMS = ("rank", "uniform", "standardize")
SHUFFLES = ("auto", "guided", "blocks", "local")
NAN_POLICIES = ("raise", "omit")
MAX_SHUFFLES = 10_000_000
STOP_AFTER = 20  # where shuffles are many by default: the p-value of a true null is then good to a quarter


@dataclass(frozen=True)
class Options:
    """`CMITest`'s arguments, with the seed made definite.

    Two that give the same answers compare equal, so they can be part of a cache key.
    """

    k: float
    transform: str
    n_shuffle_nbrs: int
    n_shuffle: int
    seed: int
    shuffle: str
    nan_policy: str
    stop_after: int | None
    block_length: int | None = None  # for "blocks", blocks of this length in place of frequencies

    def __post_init__(self) -> None:
        k = self.k
        if isinstance(k, bool) or not isinstance(k, Real) or not (0 < k < 1 or (k >= 1 and float(k).is_integer())):
            raise InputError(f"k must be a fraction of the rows between 0 and 1, or a whole count; got {k!r}.", "k")
        check_choice("transform", self.transform, TRANSFORMS)
        check_choice("shuffle", self.shuffle, SHUFFLES)
        check_choice("nan_policy", self.nan_policy, NAN_POLICIES)
        check_count("n_shuffle_nbrs", self.n_shuffle_nbrs, 2, "A row counts as its own neighbour; 5 is usual.")
        check_count("n_shuffle", self.n_shuffle, 1, "Use 100 or more, or call cmi() for the estimate alone.")
        if self.n_shuffle > MAX_SHUFFLES:
            raise InputError(f"n_shuffle is limited to {MAX_SHUFFLES:,}; got {self.n_shuffle:,}.", "n_shuffle")
        if self.stop_after is not None:
            check_count("stop_after", self.stop_after, 1, "Use 10 to 20, or None never to stop early.")

    def neighbours(self, n: int) -> int:
        """k as a count, for `n` rows."""
        if self.k >= n:
            raise InputError(
                f"k={self.k} is not below the {n} usable rows. Lower it, or give a fraction such as 0.2.", "k"
            )
        return max(1, int(self.k * n)) if self.k < 1 else int(self.k)


def shuffles_for(level: float) -> int:
    """Enough shuffles that a test can reject at `level` even if one surrogate reaches the statistic."""
    if not 2 / MAX_SHUFFLES <= level <= 1:
        raise InputError(f"The level {level:g} cannot be reached. Use one between {2 / MAX_SHUFFLES:g} and 1.")
    return math.ceil(2 / level)


def check_choice(name: str, value: Any, choices: tuple[Hashable, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.", name)


def check_count(name: str, value: Any, least: int, remedy: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(
            f"{name} must be a whole number, {least} or more; got {value!r}. {remedy}".strip(),
            name if name.isidentifier() else None,
        )


def definite_seed(random_seed: Any) -> int:
    """One number from whatever NumPy takes as a seed. None and generators give a new one each time."""
    if random_seed is None:
        return secrets.randbits(63)
    if isinstance(random_seed, Integral) and 0 <= int(random_seed) < 1 << 63:
        return int(random_seed)
    try:
        return int(np.random.default_rng(random_seed).bit_generator.random_raw()) >> 1
    except TypeError, ValueError:
        raise InputError(
            f"random_seed must be None, a whole number from 0 up, or a NumPy generator; got {random_seed!r}.",
            "random_seed",
        ) from None
