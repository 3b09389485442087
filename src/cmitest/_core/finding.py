"""The outcome of a test, in terms of the sample's values alone, so that a cache can answer for other labels."""

from dataclasses import dataclass, field, replace

import numpy as np

from cmitest._core.row_order import Doubt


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
    described: bool = False  # whether it is to have a picture, and `varies_with` was sought

    @property
    def reason(self) -> str | None:
        return self.cause and f"Nothing could be tested: {self.cause}."

    def swapped(self) -> Finding:
        """As it reads with X and Y exchanged."""
        return replace(self, cause=exchanged(self.cause)) if self.cause else self


def exchanged(cause: str) -> str:
    return cause.translate(str.maketrans("XY", "YX"))
