"""Is X independent of Y, given Z? A nearest-neighbour test that assumes no form of dependence."""

from cmitest._api.arrays import cmi, cmi_test
from cmitest._api.blanket import markov_blanket
from cmitest._api.dag import check_dag
from cmitest._api.graph_plots import plot_dag
from cmitest._api.learned import LearnedGraph
from cmitest._api.learning import learn_graph
from cmitest._api.plots import plot_pairs
from cmitest._api.size import effect_size
from cmitest._api.tester import CMITest
from cmitest._api.timeseries import transfer_entropy
from cmitest._core.result import CMIResult
from cmitest._core.row_order import RowOrderWarning
from cmitest._core.size import EffectSize
from cmitest._runtime.errors import InputError

__version__ = "0.1.0"

__all__ = [
    "CMIResult",
    "CMITest",
    "EffectSize",
    "InputError",
    "LearnedGraph",
    "RowOrderWarning",
    "check_dag",
    "cmi",
    "cmi_test",
    "effect_size",
    "learn_graph",
    "markov_blanket",
    "plot_dag",
    "plot_pairs",
    "transfer_entropy",
]
