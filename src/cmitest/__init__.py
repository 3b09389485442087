"""Is X independent of Y, given Z? A nearest-neighbour test that assumes no form of dependence."""

from cmitest.arrays import cmi, cmi_test
from cmitest.plots import plot_pairs
from cmitest.result import CMIResult
from cmitest.tester import CMITest
from cmitest.timeseries import transfer_entropy

__all__ = ["CMIResult", "CMITest", "cmi", "cmi_test", "plot_pairs", "transfer_entropy"]
