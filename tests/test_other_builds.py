"""The kernels, compiled again with other settings."""

import json

import llvmlite.binding
import pytest

from tests.processes import run

pytestmark = pytest.mark.recompiles

ANSWERS = """
import json, numpy as np, pandas as pd, cmitest
rng = np.random.default_rng(0)
a, b, c, d = rng.integers(-999, 999, size=(4, 300)) / 500
df = pd.DataFrame({"a": a, "b": b, "c": a * b + np.sign(a) + c / 4, "d": a * b + np.sign(a) + d / 4, "e": d > c})
for options in ({}, {"shuffle": "local"}, {"shuffle": "local", "transform": "standardize"}):
    result = cmitest.CMITest(random_seed=0, **options).test(df, {"c"}, {"d"}, {"a", "b", "e"})
    print(json.dumps([result.score, result.statistic, *result.null_distribution]))
"""


def assert_same_answers(**build):
    """The default's score agrees to rounding, and all else to the last bit."""
    theirs, ours = (
        [value for line in run(["-c", ANSWERS], **environment).splitlines() for value in json.loads(line)]
        for environment in (build | {"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert theirs[0] == pytest.approx(ours[0], rel=1e-5)
    assert theirs[1:] == ours[1:]


@pytest.fixture
def build(cache):
    """The settings for a CPU. Its folder of kernels outlasts the run, so the next one need not compile."""

    def settings(cpu, features):
        folder = str(cache.mkdir(f"kernels-for-{cpu}"))
        return {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": folder}

    return settings


def test_the_plainest_cpu_stays_in_bounds_and_gives_the_same_answers(build):
    """One build serves both checks, since the kernels have the same source for every CPU."""
    checked = build("generic", "") | {"NUMBA_BOUNDSCHECK": "1"}
    suites = ["tests/test_engine.py", "tests/test_null.py", "tests/test_any_columns.py", "tests/test_estimate.py"]
    assert "passed" in run(["-m", "pytest", "-q", *suites], **checked)
    assert_same_answers(**checked, OPENBLAS_CORETYPE="Nehalem")


def test_narrower_vectors_give_the_same_answers(build):
    if "+avx512f" not in llvmlite.binding.get_host_cpu_features().flatten():
        pytest.skip("this CPU's own vectors are no wider than AVX2")
    assert_same_answers(**build("haswell", "+avx2,+bmi,+bmi2,+popcnt,+lzcnt"))
