"""The outcome of a test, in terms of the sample's values alone, so that a cache can answer for other labels."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cmitest._core.row_order import Doubt


class Shown(NamedTuple):
    """What a plot needs."""

    stride: int  # between the rows that it shows
    residuals: np.ndarray  # [X or Y, row]


@dataclass(frozen=True, eq=False)
class Finding:
    """`CMIResult` describes most of the fields."""

    pvalue: float
    score: float
    shuffle: str
    null: np.ndarray | None = None  # the statistics of the paper's shuffles
    evidence: dict[str, float] = field(default_factory=dict)
    trend: int = 0  # its sign, between the columns' levels
    varies_with: int | None = None  # a place in the sample's Z
    cause: str | None = None  # why nothing could be tested
    doubt: Doubt | None = None
    shown: Shown | None = None

    @property
    def reason(self) -> str | None:
        return self.cause and f"Nothing could be tested: {self.cause}."

    def swapped(self) -> "Finding":
        """As it reads with X and Y exchanged."""
        cause = self.cause and exchanged(self.cause)
        return replace(
            self, cause=cause, shown=self.shown and self.shown._replace(residuals=self.shown.residuals[::-1])
        )


def exchanged(cause: str) -> str:
    return cause.translate(str.maketrans("XY", "YX"))
