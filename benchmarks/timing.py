"""What the timing scripts share."""

import time

import numpy as np
import pandas as pd

from cmitest import CMITest


def table(n, dz, dx=1, dy=1, seed=0, linked=False):
    """A question on which X and Y each follow the sum of Z: the frame, then the three lists of labels.

    With `linked`, their noises are correlated too.
    """
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, dz))
    rest = 0.5 * z.sum(axis=1, keepdims=True) / np.sqrt(max(dz, 1)) + rng.normal(size=(n, dx + dy))
    rest += 0.5 * linked * rng.normal(size=(n, 1))
    roles = [[f"{role}{i}" for i in range(width)] for role, width in zip("xyz", (dx, dy, dz), strict=True)]
    return pd.DataFrame(np.c_[rest, z], columns=[name for role in roles for name in role]), *roles


def both(n, dz, **shape):
    """A question without a link, and one with."""
    return [table(n, dz, seed=seed, linked=linked, **shape) for seed, linked in enumerate((False, True))]


def once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(*calls, budget=0.5):
    """The median seconds of each call. They take turns, so that the machine's moods fall on all alike."""
    first = [once(call) for call in calls]  # also warms up
    if sum(first) > 15:
        return first
    rounds = int(np.clip(budget * len(calls) / sum(first), 1 if sum(first) > 3 else 3, 500))
    return np.median([[once(call) for call in calls] for _ in range(rounds)], axis=0)


def ours(*questions, **options):
    """A call that asks each on a new tester, so that no cache can answer."""
    return lambda: [CMITest(progress=False, **options).test(*question) for question in questions]


def tigramite_seconds(question, k, n_shuffle=100, budget=2.0):
    """The stock CMIknn on both cores. If that would be slow, it is timed on fewer shuffles and scaled."""
    from tigramite.independence_tests.cmiknn import CMIknn

    df, *roles = question
    arrays = [df[role].to_numpy() if role else None for role in roles]

    def run(shuffles):
        return once(lambda: CMIknn(knn=k, sig_samples=shuffles, sig_blocklength=1).run_test_raw(*arrays))

    shuffles, seconds = 2, run(2)
    if seconds < 5:
        shuffles = int(np.clip(budget * 3 / seconds, 4, n_shuffle))
        seconds = run(shuffles)
    return seconds * (n_shuffle + 1) / (shuffles + 1)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def show(header, rows):
    """Print a Markdown table, a row at a time."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
