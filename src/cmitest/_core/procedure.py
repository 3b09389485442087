"""One test, in stages: fields, sample, fit, surrogates, statistics, p-value, result."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cmitest._core.context import Context
from cmitest._core.pvalue import monte_carlo_pvalue
from cmitest._core.result import CMIResult, Finding
from cmitest._core.surrogates import evaluate
from cmitest._data.fields import Field
from cmitest._data.sample import Sample, make_sample
from cmitest._data.table import Question, check_size_of_x
from cmitest._regression.fit import Fit, fit_on_z
from cmitest._runtime.errors import InputError
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import side_by_side, weighted
from cmitest._statistics.cmi import NeighbourCMI, estimate_cmi
from cmitest._statistics.nulls import Nulls, Probes
from cmitest._statistics.score import CALIBRATION, tail
from cmitest._statistics.statistic import Trial
from cmitest._surrogates.autocorrelation import is_series
from cmitest._surrogates.local import local_shuffle

FEWEST_GROUPS = 6  # with fewer, no pattern of signs is as rare as 0.05
SHOWN = 1000  # residuals that a result keeps for its plot
OVERLAPPED = range(800, 30_000)  # speed only: rows that repay an estimate beside the fit, which Ctrl-C waits for


def measure(question: Question[Field], context: Context) -> float:
    """The estimate alone."""
    sample = prepare(question, context)
    return estimate_cmi(sample, context.options.neighbours(sample.n), context.workers.threads)


def answer(question: Question[Field], context: Context, either_way: bool = False) -> CMIResult:
    """The test and the estimate. With `either_way`, the data decides which side the paper's test shuffles."""
    check_size_of_x(question)
    options, sample = context.options, prepare(question, context)
    k, threads, local = options.neighbours(sample.n), context.workers.threads, options.shuffle == "local"

    def run() -> CMIResult:
        with Progress(options.n_shuffle * (1 if local else 2), "steps", context.progress) as bar:
            find = partial(_find, sample, context, either_way, bar)
            if local:
                finding = find()
                return CMIResult(finding.score, finding, sample.n, k)
            report = None if bar.hidden else weighted(bar.advance, options.n_shuffle)
            estimate = partial(estimate_cmi, sample, k, threads, report)
            finding, statistic = side_by_side(find, estimate, threads if sample.n in OVERLAPPED else 1)
            return CMIResult(statistic, finding, sample.n, k)

    return context.cache.get(("result", options, either_way, sample.key), run, _bytes(context))


def decide(question: Question[Field], context: Context) -> Finding:
    """The test alone, for a caller with no use for the estimate. It does not matter which side is X."""
    sample = prepare(question, context)
    with Progress(context.options.n_shuffle, "shuffles", context.progress) as bar:
        return _find(sample, context, True, bar)


def prepare(question: Question[Field], context: Context) -> Sample:
    """The complete rows of a question, transformed."""
    options = context.options
    return make_sample(
        question,
        context.design,
        context.cache,
        standardize=options.transform == "standardize",
        seed=options.seed,
        nan_policy=options.nan_policy,
        keep_copies=options.shuffle == "local",
    )


def regress(sample: Sample, context: Context) -> Fit:
    return fit_on_z(sample, context.workers.threads, context.options.shuffle != "guided")


def choose_null(sample: Sample, fit: Fit, context: Context) -> str:
    """What the rows are: "guided" for independent, "blocks" for a series, or "groups"."""
    if sample.groups is not None:
        if (count := sample.groups.max() + 1) < FEWEST_GROUPS:
            raise InputError(
                f"There are {count} groups, and a test between groups needs at least {FEWEST_GROUPS}. "
                "To test within them, put their labels in Z as a category instead of in groups.",
                "groups",
            )
        return "groups"
    if context.options.shuffle == "auto":
        return "blocks" if is_series(fit) else "guided"
    return context.options.shuffle


def _find(sample: Sample, context: Context, either_way: bool, bar: Progress) -> Finding:
    options, local = context.options, context.options.shuffle == "local"
    if not sample.x or not sample.y:
        return _untestable(f"{'Y' if sample.x else 'X'} is constant", context)
    ordered = sample.canonical() if either_way or not local else sample
    test = _paper_test if local else _probe
    found = context.cache.get((options, ordered.key), lambda: test(ordered, context, bar), _bytes(context))
    return found if ordered is sample else found.swapped()


def _bytes(context: Context) -> int:
    return 8 * (context.options.n_shuffle + SHOWN)


def _paper_test(sample: Sample, context: Context, bar: Progress) -> Finding:
    options, threads = context.options, context.workers.threads
    statistic = NeighbourCMI(sample, options.neighbours(sample.n))
    shuffle = local_shuffle(sample.z, sample.n, options.n_shuffle_nbrs, options.seed, context.cache, threads)
    batches = evaluate([Trial(shuffle, sample.n, (statistic,))], options.n_shuffle, context, bar)
    score, pvalue, null = monte_carlo_pvalue((values for (values,) in batches), options.stop_after)
    return Finding(pvalue, score, null, "local", at_floor=bool(score > null.max()))


def _probe(sample: Sample, context: Context, bar: Progress) -> Finding:
    options = context.options
    fit = regress(sample, context)
    if fit.basis.freedom < 1:
        return _untestable("no two rows are alike in Z", context)
    if not fit.x or not fit.y:
        return _untestable(f"{'Y' if fit.x else 'X'} is a function of Z", context)
    nulls, name = Nulls(fit, options.n_shuffle_nbrs, options.seed), choose_null(sample, fit, context)
    if sample.groups is not None:
        probes = nulls.groups(sample.groups)
    elif name == "guided" or options.block_length == 1:
        probes = nulls.rows()
    elif options.block_length:
        probes = nulls.groups(_blocks(sample.n, options.block_length))
    else:
        probes = nulls.series()
    score, pvalue, null = monte_carlo_pvalue(_scores(probes, context, bar), options.stop_after)
    if score > null.max():
        pvalue = min(pvalue, tail(score))
    ordered = all(len(role) == 1 and not role[0].nominal for role in (sample.x, sample.y))
    shown = np.array([role[0].values[:: -(-sample.n // SHOWN)] for role in (fit.x, fit.y)], np.float32)
    direction = int(np.sign(probes.scorer.trend)) if ordered else 0
    return Finding(pvalue, score, null, name, probes.scorer.evidence(), direction, residuals=shown)


def _scores(probes: Probes, context: Context, bar: Progress) -> Iterator[np.ndarray]:
    """The score of the data and of each surrogate. With few shuffles, more are drawn to calibrate on."""
    count = context.options.n_shuffle
    for batch in evaluate(probes.trials, max(count, CALIBRATION - 1), context, bar):
        yield probes.scorer.scores(*batch)[: count + 1]


def _blocks(n: int, length: int) -> np.ndarray:
    if n // length < FEWEST_GROUPS:
        raise InputError(f"Blocks of {length} leave too few to shuffle. Use at most 1/{FEWEST_GROUPS} of the rows.")
    return np.arange(n) * (n // length) // n


def _untestable(cause: str, context: Context) -> Finding:
    """A p-value of 1 lets a search go on, and the reason keeps it from passing for evidence of independence."""
    shuffle = "guided" if context.options.shuffle == "auto" else context.options.shuffle
    return Finding(1.0, 0.0, np.zeros(context.options.n_shuffle), shuffle, cause=cause)
