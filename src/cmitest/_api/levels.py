"""The level of each test in a search."""

from numbers import Real

from cmitest._core.context import Context
from cmitest._runtime.errors import InputError


def level_among(alpha: float, count: int, context: Context) -> float:
    """Bonferroni's level among `count` candidates, checked to be within the test's reach."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1; got {alpha!r}.", "alpha")
    level = float(alpha) / count
    if context.options.shuffle == "local" and level < 1 / (context.options.n_shuffle + 1):
        raise InputError(
            f"Among {count} candidates a p-value must reach {level:.2g}, which is below the floor of the paper's "
            f"test. Raise n_shuffle to {2 / level:.0f}, or use the default shuffle.",
            "n_shuffle",
        )
    return level
