"""Plot time against rows beside the peers. Run `python -m benchmarks.scaling FILE`."""

import sys

from causallearn.utils.cit import CIT
from matplotlib import pyplot

from benchmarks.timing import ours, race, table, tigramite_seconds

SIZES = [100, 300, 1000, 3000, 10_000]


def causal_learn(question, method):
    return race(lambda: CIT(question[0].to_numpy(), method)(0, 1, [2, 3, 4]))[0]


TESTS = {
    "cmitest": (lambda question: race(ours(question))[0], [*SIZES, 30_000]),
    'cmitest, shuffle="local"': (lambda question: race(ours(question, shuffle="local"))[0], SIZES),
    "tigramite CMIknn": (lambda question: tigramite_seconds(question, 0.2, budget=0.5), SIZES),
    "causal-learn KCI": (lambda question: causal_learn(question, "kci"), SIZES[:3]),
    "causal-learn RCIT (approximate)": (lambda question: causal_learn(question, "rcit"), [*SIZES, 30_000]),
}

if __name__ == "__main__":
    figure, ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
    for name, (seconds, sizes) in TESTS.items():
        width = 2.5 if name.startswith("cmitest") else 1.2
        ax.loglog(sizes, [seconds(table(n, 3)) for n in sizes], marker="o", linewidth=width, label=name)
    ax.set(xlabel="rows", ylabel="seconds for one test, Z of 3 columns")
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(sys.argv[1], dpi=100)
