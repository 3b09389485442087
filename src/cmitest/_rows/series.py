"""Rows that are a series, evenly spaced and in order."""

import math

import numpy as np

from cmitest._rows.independent import Independent
from cmitest._rows.sums import Hat, Sums, sum_by_group
from cmitest._rows.units import Units
from cmitest._rows.whitening import MOST_SHARED, Whitening
from cmitest._runtime import tuning

NARROWEST = 2  # frequencies in a band
# These change effect sizes, and the rows of the neighbour test. Set on the series of benchmarks/known_sizes.py.
FADED = 0.02  # the product of the two sides' autocorrelations at which rows count as independent
BATCH = 4  # windows in a batch
FEWEST_BATCHES = 8


class Series(Independent):
    name = "blocks"
    exchangeable = False

    def whitening(self, x: np.ndarray, y: np.ndarray) -> Whitening:
        """By the autocorrelation at lag 1 of the side that has less."""
        lagged = [
            np.einsum("tn,tn", role[:, 1:], role[:, :-1]) / (np.einsum("tn,tn", role, role) + 1e-300) for role in (x, y)
        ]
        return Whitening(float(min(*lagged, MOST_SHARED)) if min(lagged) > tuning.PERSISTENT else 0.0)

    def sums(self, block: np.ndarray, pairs: np.ndarray, hat: Hat) -> Sums:
        """The variance is a HAC estimate: the product of the two spectra, each smoothed over bands of frequencies."""
        from scipy.fft import dct, next_fast_len  # slow to import, and only needed here

        n, plain = len(hat.leverage), super().sums(block, pairs, hat)
        size = next_fast_len(n, real=True)
        bands = max(int(size / max(n**0.75 / tuning.BAND, NARROWEST)), 1)
        bounds = np.arange(bands + 1) * size // bands
        spectra, span = (dct(part[:, :n], n=size, norm="ortho") for part in (block, hat.span))
        slowest, taper = spectra[:, : bounds[1]], _taper(bounds[1])
        lost = np.einsum("af,bf->ab", slowest, slowest * (1 - taper * taper))
        slowest *= taper
        taken = np.einsum("kf,kf->f", span, span) + (size - hat.freedom - len(span)) / size
        freedom = np.maximum(np.add.reduceat(1 - taken, bounds[:-1]), 1)
        energies = np.add.reduceat(spectra * spectra, bounds[:-1], axis=1)
        parts = energies[pairs[:, 0]] * energies[pairs[:, 1]] / freedom  # [product, band]
        values, variances = plain.values - lost[pairs[:, 0], pairs[:, 1]], parts.sum(axis=1) + 1e-300
        satterthwaite = np.maximum(variances**2 / ((parts * parts / freedom).sum(axis=1) + 1e-300), 1)
        # Frequencies are not independent if both sides are large at the same times.
        variances *= np.maximum(plain.variances / (plain.cumulants[0] + 1e-300), 1)
        if hat.persistence:  # nor if they change level at the same times, which sums over stretches of rows show
            length = min(round(2 * (1 + hat.persistence) / (1 - hat.persistence)), max(n // (2 * FEWEST_BATCHES), 1))
            stretches, count = np.arange(n, dtype=np.int32) // length, -(-n // length)
            sum_by_group(block, pairs, stretches, np.ones(count), np.empty(count), found := np.empty((2, len(pairs))))
            variances = np.maximum(variances, (found[1] - found[0] ** 2 / count) * count / max(count - 1, 1))
        return Sums(values, variances, values / np.sqrt(variances), plain.cumulants, satterthwaite)

    def apart(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One row in each stretch as long as the design effect, at its worst."""
        shared = _shared_autocorrelations(x, y)
        return np.arange(0, x.shape[1], math.ceil(1 + 2 * shared[shared > FADED].sum()))

    def units(self, x: np.ndarray, y: np.ndarray) -> Units:
        """A window reaches as far as both sides are autocorrelated, and a batch spans several."""
        n, shared = x.shape[1], _shared_autocorrelations(x, y)
        rows, window = np.arange(n), int(np.append(shared[: max(n // (2 * FEWEST_BATCHES), 1)] < FADED, True).argmax())
        count = min(max(n // (BATCH * (window + 1)), FEWEST_BATCHES), n)
        barred = np.array([np.maximum(rows - window, 0), np.minimum(rows + window + 1, n)])
        return Units(slice(None), np.arange(count + 1) * n // count, barred, 1 + 2 * float(shared[:window].sum()))


def _taper(size: int) -> np.ndarray:
    """For the first band. It flattens the spectrum of a random walk."""
    return np.arange(size) / size


def _shared_autocorrelations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The product of each side's largest, at each lag from 1."""
    n = x.shape[1]
    longest = max(n // 4, 1)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(np.concatenate((x, y)), 1 << (n + longest).bit_length())) ** 2)
    sizes = np.abs(covariances[:, 1 : longest + 1]) / (covariances[:, :1] + 1e-300)
    shared: np.ndarray = sizes[: len(x)].max(axis=0) * sizes[len(x) :].max(axis=0)
    return shared
