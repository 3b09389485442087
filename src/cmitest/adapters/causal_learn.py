"""For causal-learn's `pc`, `fci` and `cdnod`: call `register()`, then name the test "cmitest"."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from cmitest._api import Field, Question, column_numbers, read_field
from cmitest._core import InputError
from cmitest.adapters._asker import Asker

NAME = "cmitest"


def register(name: str = NAME, **options: Any) -> str:
    """Make the test known to causal-learn.

    Parameters
    ----------
    name
        What to call it. Registering a name again replaces its options.
    **options
        The options of [`CMITest`][cmitest.CMITest], with `categorical` as column numbers and `groups`,
        `time` and `counts` as arrays. Under `shuffle="local"`, pass the level as `alpha` too: causal-learn does not
        tell it to a test. Keywords given to `pc` and its like reach the test as well, and win over these.

    Returns
    -------
    str
        The name, which a search takes as its test.

    Examples
    --------
    >>> import numpy as np
    >>> from causallearn.search.ConstraintBased.PC import pc
    >>> from cmitest.adapters.causal_learn import register
    >>> a, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> found = pc(np.column_stack([a, a**2 + noise]), 0.01, register(random_seed=0), show_progress=False)
    >>> print(*found.G.get_graph_edges())
    X1 --- X2
    """
    from causallearn.utils.cit import CIT_Base, register_ci_test

    _Test(np.empty((0, 0)), **{**options, "categorical": None})  # a bad option fails here, not mid-search
    register_ci_test(name, type("CMITest", (_Test, CIT_Base), {"defaults": options}))
    return name


class _Test:
    method = NAME
    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, data: np.ndarray, cache_path: None = None, **options: Any) -> None:
        if cache_path is not None:
            raise InputError("cache_path is not supported, since that cache can answer for other data. Leave it out.")
        options = self.defaults | options
        self.level = options.pop("alpha", None)
        self.data, (self.sample_size, self.num_features) = data, data.shape
        self._asker = Asker(options)
        self._asker.check_level(self.level)
        self._categorical = column_numbers(options.get("categorical"), self.num_features)
        self._fields: dict[int, Field] = {}

    def __call__(self, X: Any, Y: Any, condition_set: Iterable[int] | None = None) -> float:
        roles = (column_numbers(role, self.num_features) for role in (X, Y, condition_set))
        return self._asker.pvalue(Question(*(tuple(map(self._field, role)) for role in roles)), self.level)

    def _field(self, number: int) -> Field:
        """Each column is read, and so hashed, once."""
        if number not in self._fields:
            self._fields[number] = read_field(number, self.data[:, number].copy(), number in self._categorical)
        return self._fields[number]

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (_Test,), vars(self)  # the registered subclass has no name to be found by
