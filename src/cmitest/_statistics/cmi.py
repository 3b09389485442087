"""The statistic of Runge (2018): the nearest-neighbour estimate of conditional mutual information."""

from cmitest._data.sample import Sample, coordinates
from cmitest._knn.single import estimate
from cmitest._runtime.threads import Report


def estimate_cmi(sample: Sample, k: int, threads: int, report: Report = None) -> float:
    """In nats. It is 0 if X or Y is constant."""
    return estimate(*coordinates(sample.sharpened(), k), k, threads, report) if sample.x and sample.y else 0.0
