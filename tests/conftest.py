import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that one process runs them while another takes the rest."""
    items.sort(key=lambda item: item.get_closest_marker("recompiles") is None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def df(rng):
    """x and y share z; w follows x directly; u is unrelated."""
    z, a, b, c, u = rng.normal(size=(5, 200))
    return pd.DataFrame({"x": z + a, "y": z + b, "z": z, "w": z + a + 0.3 * c, "u": u})
