"""Compiled code on disk: damaged, unwritable, and absent."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.caching import NullCache

from cmitest._runtime.algebra import orthonormalize
from cmitest._runtime.jit import kernel

SCRIPT = """
import importlib.util, resource, sys
# The package's own imports would take most of the time, so it is set up without running them.
sys.modules["cmitest"] = importlib.util.module_from_spec(importlib.util.find_spec("cmitest"))
from cmitest._runtime.jit import kernel

@kernel
def double(value):
    return 2 * value

@kernel
def square(value):
    return value * value

sys.stderr.isatty = lambda: "terminal" in sys.argv
if "full" in sys.argv:  # room for an index, but not for code
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
assert (double(4), square(3)) == (8, 9)
print(sum(len(function.stats.cache_misses) for function in (double, square)))
"""


@pytest.fixture
def run(tmp_path):
    """Runs two kernels in a new process. Gives how many were compiled, and the lines on stderr."""
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)

    def run(*flags):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, script, *flags], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr.splitlines()

    return run


def test_a_terminal_is_told_once_of_compiling_and_truncated_files_are_replaced(run, tmp_path):
    compiled, (line,) = run("terminal")
    assert compiled == 2
    assert "compiling" in line
    for pattern in ("*double*.nbi", "*square*.nbc"):
        (path,) = tmp_path.rglob(pattern)
        os.truncate(path, path.stat().st_size // 2)
    assert run() == (2, [])
    assert run("terminal") == (0, [])


def test_a_full_disk_costs_one_line_that_names_the_folder(run, tmp_path):
    compiled, (line,) = run("full")
    assert compiled == 2
    assert str(tmp_path) in line
    assert not list(tmp_path.rglob("*.nb*"))


def test_a_kernel_shares_no_callee_with_another():
    """Or its sums would depend on which kernel a process had loaded first."""
    compiled = kernel(lambda span, block, weights: orthonormalize(span, block, weights))
    compiled._cache = NullCache()
    compiled(*np.zeros((3, 1, 64)))
    definitions = [
        line for line in compiled.inspect_llvm(compiled.signatures[0]).splitlines() if line.startswith("define")
    ]
    assert any(" internal " in line for line in definitions)
    assert not any(" linkonce_odr " in line for line in definitions)
