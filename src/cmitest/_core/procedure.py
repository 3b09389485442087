"""Answering a question: by the default test or by the paper's, with or without the estimate."""

from functools import partial

import numpy as np

from cmitest._core.context import Context
from cmitest._core.default import default_test
from cmitest._core.finding import Finding
from cmitest._core.model import Untestable, declaration, model_of, prepare
from cmitest._core.paper import paper_test
from cmitest._core.result import CMIResult, describe
from cmitest._core.size import for_size, slope_of
from cmitest._data.fields import Field
from cmitest._data.sample import Sample
from cmitest._data.table import Question, check_size_of_x
from cmitest._runtime.progress import Progress
from cmitest._runtime.threads import side_by_side, weighted
from cmitest._statistics.cmi import estimate_cmi
from cmitest._statistics.slope import Slope

OVERLAPPED = range(800, 30_000)  # speed only: rows that repay an estimate beside the fit, which Ctrl-C waits for


def measure(question: Question[Field], context: Context) -> float:
    """The estimate alone."""
    sample = prepare(question, context)
    return estimate_cmi(sample, context.options.neighbours(sample.n), context.workers.threads)


def answer(question: Question[Field], context: Context, either_way: bool = False, described: bool = True) -> CMIResult:
    """The test and the estimate. With `either_way`, the data decides which side the paper's test shuffles."""
    check_size_of_x(question)
    options, sample = context.options, prepare(question, context)
    k, threads, local = options.neighbours(sample.n), context.workers.threads, options.shuffle == "local"
    with Progress(options.n_shuffle, "steps", context.progress) as bar:
        find = partial(_find, sample, context, either_way, described, bar)
        if local:
            statistic = (finding := find()).score
        else:
            report = None if bar.hidden else weighted(bar.advance, options.n_shuffle)
            estimate = partial(context.cache.get, (k, sample.key), partial(estimate_cmi, sample, k, threads, report), 8)
            finding, statistic = side_by_side(find, estimate, threads if sample.n in OVERLAPPED else 1)
    return CMIResult(statistic, finding, describe(sample, finding), options)


def decide(question: Question[Field], context: Context) -> Finding:
    """The test alone, for a caller with no use for the estimate. It does not matter which side is X."""
    sample = prepare(question, context)
    with Progress(context.options.n_shuffle, "shuffles", context.progress) as bar:
        return _find(sample, context, True, False, bar)


def decide_with_slope(question: Question[Field], context: Context) -> tuple[Finding, Slope]:
    """The test and the slope with its 95% interval. They share one fit, unless the test is the paper's."""
    fitted = for_size(context)
    ordered = (sample := prepare(question, fitted)).by_signature()
    model = model_of(ordered, fitted)
    slope = Slope() if isinstance(model, Untestable) else slope_of(sample, model.fit, 0.95)
    if context.options.shuffle == "local":
        return decide(question, context), slope
    found = default_test(ordered, model, context, False)
    return found if ordered is sample else found.swapped(), slope


def _fit_and_test(sample: Sample, context: Context, described: bool) -> Finding:
    return default_test(sample, model_of(sample, context), context, described)


def _find(sample: Sample, context: Context, either_way: bool, described: bool, bar: Progress) -> Finding:
    options = context.options
    key: tuple[object, ...] = ()
    if options.shuffle != "local":
        ordered = sample.by_signature()
        test, key = partial(_fit_and_test, ordered, context, described), (declaration(context), described)
    elif sample.x and sample.y:
        sample = sample.sharpened()
        ordered = sample.canonical() if either_way else sample
        test = partial(paper_test, ordered, context, bar)
    else:
        return Finding(1.0, 0.0, "local", np.zeros(options.n_shuffle), cause=f"{'Y' if sample.x else 'X'} is constant")
    found = context.cache.get((options, key, ordered.key), test, 8 * options.n_shuffle)
    return found if ordered is sample else found.swapped()
