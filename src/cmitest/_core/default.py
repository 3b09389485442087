"""The default test, in stages: the fit, features, sums with their variances, the neighbour test, one p-value."""

import math
from dataclasses import replace

import numpy as np

from cmitest._core.context import Context
from cmitest._core.finding import Finding
from cmitest._core.model import Model, Untestable, untestable
from cmitest._core.row_order import Doubt
from cmitest._data.sample import Sample
from cmitest._regression.fit import Fit
from cmitest._statistics.cells import scattered
from cmitest._statistics.covariance import Covariances, covariance_probes, many_level_probes
from cmitest._statistics.features import make_features
from cmitest._statistics.interaction import modifier_of_slope
from cmitest._statistics.neighbours import Shuffles, neighbour_probes
from cmitest._statistics.probes import SMALLEST, TREND, VARIES, combine
from cmitest._statistics.tables import table_probe

LEVEL = 0.05  # at which a verdict is said to turn, and a link to vary


def default_test(sample: Sample, model: Model | Untestable, context: Context, described: bool) -> Finding:
    """Unless it is to be `described`, the finding has no `varies_with`."""
    if isinstance(model, Untestable):
        return Finding(1.0, 0.0, model.shuffle, cause=model.cause)  # a p-value of 1 lets a search go on
    options = context.options
    shuffles = Shuffles(options.n_shuffle, options.n_shuffle_nbrs, options.stop_after)
    finding = _test(sample, model, shuffles, described)
    # Taking rows for a series can lose a rejection, and taking them for independent can gain one.
    as_series = not model.fit.rows.exchangeable
    if model.rival and (finding.pvalue <= LEVEL) != as_series and not untestable(fit := model.rival()):
        pvalues = finding.pvalue, _test(sample, model._replace(fit=fit), shuffles, False).pvalue
        if min(pvalues) <= LEVEL < max(pvalues):
            return replace(finding, doubt=Doubt(*sorted(pvalues)))
    return finding


def _test(sample: Sample, model: Model, shuffles: Shuffles, described: bool) -> Finding:
    fit = model.fit
    features, (x, y) = make_features(fit), fit.values
    apart = scattered(fit, rows := fit.rows.apart(x, y))
    covariances = covariance_probes(fit, features, apart)
    any_form = table_probe(fit) or neighbour_probes(fit, apart, shuffles, covariances.discount)
    others = many_level_probes(fit, features, rows), any_form
    score, evidence = combine([covariances.probes, *others])
    trend = int(np.sign(covariances.trend)) if len(x) == len(y) == 1 else 0
    finding = Finding(max(math.exp(-score), SMALLEST), score, model.shuffle, evidence=evidence, trend=trend)
    if not described:
        return finding
    column = _varies_with(fit, covariances, finding)
    return replace(finding, varies_with=None if column is None else sample.z.index(fit.z[column]), described=True)


def _varies_with(fit: Fit, covariances: Covariances, finding: Finding) -> int | None:
    """A strong link shows in the weighted probes too, so they name a column only if they say more than the trend."""
    varies = finding.evidence.get(VARIES, 1)
    if VARIES not in finding.evidence or min(varies, finding.pvalue) > LEVEL:
        return None
    if finding.trend and (column := modifier_of_slope(fit, LEVEL)) is not None:
        return column
    if varies <= LEVEL and varies == min(finding.evidence.values()) < finding.evidence.get(TREND, 1):
        weighted = np.flatnonzero(covariances.columns >= 0)
        return int(covariances.columns[weighted[covariances.probes.log_p[weighted].argmin()]])
    return None
