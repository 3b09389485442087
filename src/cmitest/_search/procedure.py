"""One search, in stages: features, score, order, tests."""

from collections.abc import Sequence

from cmitest._data.design import Design
from cmitest._data.fields import Field, digest
from cmitest._search.features import make_features
from cmitest._search.judging import Judge, Link, Test
from cmitest._search.knowledge import Knowledge
from cmitest._search.order import propose
from cmitest._search.score import Score

COMPARED = 1000  # speed only: the rows whose ranks put the columns in order


def canonical_order(fields: Sequence[Field]) -> list[Field]:
    """An order that follows from the values, so that neither the table's order nor its units can sway a search."""
    return sorted(
        fields, key=lambda field: (digest(field.values[:COMPARED].argsort(kind="stable")), field.key, repr(field.label))
    )


def search(
    fields: Sequence[Field], design: Design, knowledge: Knowledge, test: Test, alpha: float
) -> dict[Link, float]:
    """The edges of an acyclic graph, with their p-values, strongest first."""
    features = make_features(fields, design)
    parents = propose(Score(features, alpha / len(fields)), knowledge)
    return Judge(parents, features, knowledge, test, alpha).run()
