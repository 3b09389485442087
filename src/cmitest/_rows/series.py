"""Rows that are a series, evenly spaced and in order."""

import numpy as np

from cmitest._rows.independent import Independent
from cmitest._rows.sums import Hat, Sums
from cmitest._rows.units import Units
from cmitest._rows.whitening import MOST_SHARED, Whitening
from cmitest._runtime import tuning
from cmitest._runtime.jit import kernel

NARROWEST = 4  # frequencies in a band, of which the link takes one
# These change effect sizes, and the rows of the neighbour test. Set on the series of benchmarks/known_sizes.py.
FADED = 0.02  # the product of the two sides' autocorrelations at which rows count as independent
BATCH = 4  # windows in a batch
FEWEST_BATCHES = 8


class Series(Independent):
    name = "blocks"

    def whitening(self, x: np.ndarray, y: np.ndarray) -> Whitening:
        """By the autocorrelation at lag 1 of the side that has less."""
        lagged = [
            np.einsum("tn,tn", role[:, 1:], role[:, :-1]) / (np.einsum("tn,tn", role, role) + 1e-300) for role in (x, y)
        ]
        return Whitening(float(min(*lagged, MOST_SHARED)) if min(lagged) > tuning.PERSISTENT else 0.0)

    def sums(self, block: np.ndarray, pairs: np.ndarray, hat: Hat) -> Sums:
        """The variance is a HAC estimate, from the spectra of what the link leaves, smoothed over bands."""
        from scipy.fft import dct, next_fast_len  # slow to import, and only needed here

        n, plain = len(hat.leverage), super().sums(block, pairs, hat)
        size = next_fast_len(n, real=True)
        bands = max(int(size / max(n**0.75 / tuning.BAND, NARROWEST)), 1)
        bounds = np.arange(bands + 1) * size // bands
        spectra, span = (dct(part[:, :n].astype(np.float32), n=size, norm="ortho") for part in (block, hat.span))
        # A random walk's spectrum is steep at the start, and this makes it flat within the first two bands.
        slowest = bounds[min(2, bands)]
        spectra[:, :slowest] *= np.arange(slowest) / slowest
        taken = np.einsum("kf,kf->f", span, span) + (size - hat.freedom - len(span)) / size
        freedom = np.maximum(np.add.reduceat(1 - taken, bounds[:-1]), 2, dtype=float)
        energies = np.add.reduceat(spectra * spectra, bounds[:-1], axis=1)
        _sum_by_band(spectra, energies, pairs, bounds, freedom, found := np.empty((3, len(pairs))))
        values, variances, freedom = found
        # Frequencies are not independent if both sides are large at the same times.
        variances *= np.maximum(plain.variances / (plain.cumulants[0] + 1e-300), 1)
        squared = (freedom - 0.5) * np.log1p(values * values / variances / freedom)  # Wallace's approximation to t
        return Sums(values, variances, np.copysign(np.sqrt(squared), values), plain.cumulants, freedom)

    def apart(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.arange(0, x.shape[1], round(1 + 2 * _shared_autocorrelations(x, y).sum()))

    def units(self, x: np.ndarray, y: np.ndarray) -> Units:
        """A window reaches as far as both sides are autocorrelated, and a batch spans several."""
        n, shared = x.shape[1], _shared_autocorrelations(x, y)
        rows, window = np.arange(n), len(shared)
        count = min(max(n // (BATCH * (window + 1)), FEWEST_BATCHES), n)
        barred = np.array([np.maximum(rows - window, 0), np.minimum(rows + window + 1, n)])
        return Units(slice(None), np.arange(count + 1) * n // count, barred, 1 + 2 * float(shared.sum()))


def _shared_autocorrelations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The product of each side's largest, from lag 1 until it has faded."""
    n = x.shape[1]
    longest = max(n // (2 * FEWEST_BATCHES), 1)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(np.concatenate((x, y)), 1 << (n + longest).bit_length())) ** 2)
    sizes = np.abs(covariances[:, 1 : longest + 1]) / (covariances[:, :1] + 1e-300)
    shared: np.ndarray = sizes[: len(x)].max(axis=0) * sizes[len(x) :].max(axis=0)
    return shared[: np.append(shared < FADED, True).argmax()]


@kernel
def _sum_by_band(
    spectra: np.ndarray,
    energies: np.ndarray,
    pairs: np.ndarray,
    bounds: np.ndarray,
    freedom: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each band is a regression of its own. Write the sum, its variance, and Satterthwaite's degrees of freedom."""
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        value = variance = squares = 0.0
        for band in range(len(freedom)):
            shared, both = 0.0, np.float64(energies[a, band]) * energies[b, band]
            for frequency in range(np.uint64(bounds[band]), np.uint64(bounds[band + 1])):
                shared += spectra[a, frequency] * spectra[b, frequency]
            part = max(both - shared * shared, 1e-6 * both) / (freedom[band] - 1)
            value, variance, squares = value + shared, variance + part, squares + part * part / (freedom[band] - 1)
        out[0, pair], out[1, pair], out[2, pair] = (
            value,
            variance + 1e-300,
            max(variance * variance / (squares + 1e-300), 1),
        )
