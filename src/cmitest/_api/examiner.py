"""Putting a search's questions to the test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cmitest._api.many import Row, answer_all
from cmitest._core.context import Context
from cmitest._data.fields import Field
from cmitest._data.table import Question
from cmitest._runtime.progress import Progress
from cmitest._search.judging import Link
from cmitest._search.sampling import Part, draw_sample, observations
from cmitest._search.sets import members

# These change p-values, but hardly which edges pass.
SAMPLE = 10_000  # rows on which a link is first tested, if there are over three times as many
DECISIVE = 1e-10  # of alpha: a sample's p-value that is so far below every level that more rows could not undo it


@dataclass(frozen=True)
class Data:
    fields: list[Field]
    context: Context

    @property
    def n(self) -> int:
        return len(self.fields[0].values)

    def part(self, part: Part) -> Data:
        return Data([field.rows(part[0]) for field in self.fields], replace(self.context, design=part[1]))

    def sample(self, size: int) -> Data:
        """So many observations at random, or itself if it has no more."""
        if observations(self.context.design, self.n) <= size:
            return self
        return self.part(draw_sample(self.context.design, self.n, size, np.random.default_rng(self.n)))

    def answer(self, links: Sequence[Link], bar: Progress) -> dict[Link, Row]:
        fields = self.fields
        questions = [
            Question((fields[link.node],), (fields[link.child],), tuple(fields[node] for node in members(link.given)))
            for link in links
        ]
        rows = answer_all(questions, self.context, estimates=False, shared=bar, slopes=True)
        return dict(zip(links, rows, strict=True))


class Examiner:
    """On a long table, only the links that a sample leaves in doubt are tested on all rows."""

    def __init__(self, data: Data, alpha: float, bar: Progress) -> None:
        self.rows: dict[Link, Row] = {}  # every answer so far
        self._whole = self._sample = data
        self._decisive, self._bar = DECISIVE * alpha, bar
        if observations(data.context.design, data.n) > 3 * SAMPLE:
            self._sample = data.sample(SAMPLE)

    def pvalues(self, links: Sequence[Link]) -> list[float]:
        """A question that cannot be answered is no evidence of a link."""
        self.rows |= self._sample.answer(links, self._bar)
        if self._sample is not self._whole:
            doubtful = [link for link in links if not self.rows[link].pvalue <= self._decisive]
            self.rows |= self._whole.answer(doubtful, self._bar)
        return [1.0 if self.rows[link].error else self.rows[link].pvalue for link in links]
