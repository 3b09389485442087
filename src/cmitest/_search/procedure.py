"""One search, in stages: features, score, order, tests."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from cmitest._data.design import Design
from cmitest._data.fields import Field, digest
from cmitest._search.features import make_features
from cmitest._search.judging import STRICTER, Judge, Link, Test
from cmitest._search.knowledge import Knowledge
from cmitest._search.order import propose
from cmitest._search.sampling import chronological
from cmitest._search.score import Score

COMPARED = 1000  # speed only: the rows whose ranks put the columns in order


class Found(NamedTuple):
    links: list[Link]  # the edges of an acyclic graph, strongest first
    settled: bool  # whether the search over orders reached a local optimum within its limit of work


def canonical_order(fields: Sequence[Field], design: Design) -> list[Field]:
    """An order that follows from the values, so that neither the table's order nor its units can sway a search."""
    rows = chronological(design, len(fields[0].values))[:COMPARED]

    def pattern(field: Field) -> bytes:
        values = pd.factorize(field.values[rows])[0] if field.nominal else field.values[rows]
        return digest(values.argsort(kind="stable"))

    return sorted(fields, key=lambda field: (pattern(field), repr(field.label)))


def search(fields: Sequence[Field], design: Design, knowledge: Knowledge, test: Test, alpha: float) -> Found:
    features = make_features(fields, design)
    parents, settled = propose(Score(features, alpha / max(len(fields), STRICTER)), knowledge)
    return Found(Judge(parents, features, knowledge, test, alpha).run(), settled)
