"""Independent rows, and what every kind of rows answers to."""

import numpy as np

from cmitest._rows.sums import LEAST_FREE, Hat, Sums, permutation_cumulants, sandwich, sum_products
from cmitest._rows.units import Units
from cmitest._rows.whitening import Whitening


class Independent:
    """In each method, `x` and `y` are `[target, row]` residuals of the two sides."""

    name = "guided"  # as `shuffle` has it
    exchangeable = True

    def whitening(self, x: np.ndarray, y: np.ndarray) -> Whitening:
        return Whitening()

    def sums(self, block: np.ndarray, pairs: np.ndarray, hat: Hat) -> Sums:
        """Of the products of pairs of whitened features. The variance is White's, in the form HC2."""
        n, found = len(hat.leverage), np.empty((2, len(pairs)))
        sum_products(block, pairs, 1 / np.maximum(1 - hat.leverage, LEAST_FREE), found)
        return sandwich(found[0], found[1], permutation_cumulants(block, pairs, n, hat.freedom), hat.freedom)

    def apart(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Some rows that are all but independent of each other."""
        return np.arange(x.shape[1])

    def units(self, x: np.ndarray, y: np.ndarray) -> Units:
        """For a mean over the rows. Here `x` and `y` have variance 1."""
        bounds = np.arange(x.shape[1] + 1)
        return Units(slice(None), bounds, np.array([bounds[:-1], bounds[1:]]))


Rows = Independent  # or one of its subclasses, for annotations
