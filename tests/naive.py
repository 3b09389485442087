"""The slow, obvious oracle. Arrays are [column, row]."""

import numpy as np
from scipy.special import digamma


def distances(*parts):
    columns = np.concatenate(parts).astype(float)
    return np.abs(columns[:, :, None] - columns[:, None, :]).max(axis=0, initial=0)


def statistic(x, y, z, k):
    radius = np.sort(distances(x, y, z), axis=1)[:, [k]]

    def psi(*parts):
        return digamma((distances(*parts) < radius).sum(axis=1))

    return digamma(k) + np.mean(psi(z) - psi(x, z) - psi(y, z))


def transformed(columns, transform):
    """For columns without ties."""
    if transform == "standardize":
        return (columns - columns.mean(axis=1, keepdims=True)) / columns.std(axis=1, keepdims=True)
    return columns.argsort(axis=1).argsort(axis=1)


def local_shuffle(neighbours, rng):
    donors = np.full(len(neighbours), -1)
    for row in rng.permutation(len(neighbours)):
        donors[row] = rng.choice([other for other in neighbours[row] if other not in donors] or neighbours[row])
    return donors
