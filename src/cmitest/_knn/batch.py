"""The statistic of many surrogates at once. Only X differs between them, so the rest is shared."""

from functools import reduce

import numpy as np

from cmitest._knn.ball import make_ball
from cmitest._knn.coarse import choose_scale, make_coarse, rounded
from cmitest._knn.digamma import UNIT, digammas
from cmitest._knn.lanes import make_scratch
from cmitest._knn.rows import Batch, Totals, sum_rows
from cmitest._knn.single import estimate, sum_digammas
from cmitest._knn.space import Space, make_space, space_of
from cmitest._runtime.arrays import aligned, padded, whole_numbers
from cmitest._runtime.errors import InputError
from cmitest._runtime.jit import as_index, kernel, unsigned
from cmitest._runtime.threads import Report, parallel_for, weighted
from cmitest._runtime.vector import LANES

MAX_X_VALUES = 10_000_000  # each takes up to 1.3 kB, in 128 versions

# These change only the speed: each marks where one way to the same numbers overtakes another.
CACHE_BYTES = 1 << 19  # the share of a core's cache that the versions of X may fill
SHARED_CACHE_BYTES = 1 << 22  # a row's reads of one tile, past which two tiles overflow the last-level cache
FEW = 3  # surrogates that take less time one by one than a tile does
FEW_FLOATS_WITHOUT_Z = 24  # the same for floats with no Z, where one lane's outlier in X slows all 64
FEWEST_ROWS_ALONE = 500  # below this, one by one is never quicker
TREE_COST = 8500  # bytes that each lane can read in the time it takes to put one row in a tree and count around it


class Engine:
    """Holds `[column, row]` arrays of one dtype, and gives the statistic of any reordering of X."""

    def __init__(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, k: int) -> None:
        if x.size > MAX_X_VALUES:
            raise InputError(f"X is limited to {MAX_X_VALUES:,} values. Swap it with Y, or use fewer rows or columns.")
        self.x, self.y, self.z, self.k, self.n = x, y, z, k, x.shape[1]
        self.scale = choose_scale(x, y, z)
        # Is (X, Z) counted along with the search, or afterwards in a space of its own?
        self.together = bool(len(z)) and not _sparse(x, y, z, k)
        self.space = make_space(np.concatenate((z, y)), len(z) if self.together else len(z) + len(y))
        self.x_space = None if len(z) else space_of(x)

    @property
    def batch_size(self) -> int:
        """How many surrogates it pays to take together."""
        if LANES * self.x.nbytes * (self.k / self.n) ** 0.5 > SHARED_CACHE_BYTES:
            return LANES
        return LANES * min(max(CACHE_BYTES // (LANES * self.x.nbytes), 2), 8)

    def statistics(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        """The statistic when each row takes the X of row `donors[surrogate, row]`: with no Z, a permutation."""
        # A tile costs the same however few of its lanes are used.
        odd = len(donors) % LANES
        few = FEW_FLOATS_WITHOUT_Z if self.x.dtype.kind == "f" and not len(self.z) else FEW
        split = len(donors) - (odd if odd <= few and self.n >= FEWEST_ROWS_ALONE else 0)
        values = np.empty(len(donors))
        if split:
            values[:split] = self._in_lanes(donors[:split], threads, weighted(report, split / len(donors)))
        for i in range(split, len(donors)):
            values[i] = estimate(self.x.take(donors[i], axis=1), self.y, self.z, self.k, threads)
            if report:
                report(1 / len(donors))
        return values

    def _in_lanes(self, donors: np.ndarray, threads: int, report: Report) -> np.ndarray:
        space, n, k, count = self.space, self.n, self.k, len(donors)
        lanes, psi = padded(count), digammas(n)
        xs = self._versions(self.x, donors, threads)
        rough = self._versions(rounded(self.x, self.scale), donors, threads) if self.scale else xs
        radii = aligned((n, lanes), space.floor.dtype)
        probe = np.zeros((len(self.x), padded(n)), self.x.dtype)
        probe[:, :n] = xs[-1, :, :, -1].T
        batch = Batch(xs, probe, radii, k, self.together)

        def work(first: int, last: int) -> np.ndarray:
            means = probe[:, first].astype(np.float64)
            counts: np.ndarray = np.empty((3, lanes), whole_numbers(n))
            totals = Totals(psi, counts, np.zeros((3, count), np.int64))
            coarse = make_coarse(rough, self.scale, space) if self.scale else None
            sum_rows(batch, space, make_ball(space), make_scratch(space), coarse, totals, means, first, last)
            return totals.sums

        candidates = n * max((k / n) ** 0.7, 0.05)  # an outlier in X can make most rows candidates
        seconds = n * (1e-6 + 2e-11 * candidates * xs[:, 0].nbytes)
        two_stages = len(self.z) and not self.together
        part = weighted(report, 0.5 if two_stages else 1)
        z, xz, yz = reduce(np.add, parallel_for(work, n, seconds, threads, part))
        if two_stages:
            z, xz = self._count_apart(donors, radii[:, :count], threads, part)
        elif self.x_space is not None:
            z, xz = n * psi[n], self._count_in_x(self.x_space, donors, radii, threads)
        return (psi[k] + (z - xz - yz) / n) * UNIT

    def _versions(self, x: np.ndarray, donors: np.ndarray, threads: int) -> np.ndarray:
        xs = aligned((padded(len(donors)) // LANES, self.n, len(x), LANES), x.dtype)
        parallel_for(lambda *rows: _lay_out(x, donors, self.space.places, xs, *rows), self.n, 5e-10 * xs.size, threads)
        return xs

    def _count_in_x(self, x_space: Space, donors: np.ndarray, radii: np.ndarray, threads: int) -> np.ndarray:
        """With no Z, the rows around a value of X are the same in every surrogate."""
        by_value = np.full((self.n, len(donors)), -1, radii.dtype)
        _follow_x(radii, donors, self.space.places, x_space.places, by_value)
        if by_value.min() < 0:  # no row took some value
            raise ValueError("With no Z, each surrogate must be one permutation of the rows.")
        return sum_digammas(x_space, by_value, self.k, threads)

    def _count_apart(
        self, donors: np.ndarray, radii: np.ndarray, threads: int, report: Report
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums for Z, and for (X, Z) one surrogate at a time."""

        def sums(space: Space, radii: np.ndarray, threads: int) -> np.ndarray:
            return sum_digammas(space, radii[self.space.places[space.order]], self.k, threads)

        def work(first: int, last: int) -> None:
            for i in range(first, last):
                x = self.x.take(donors[i], axis=1)
                xz[i] = sums(space_of(x, self.z), radii[:, i : i + 1], 1)[0]

        xz = np.empty(len(donors), np.int64)
        parallel_for(work, len(xz), 3e-7 * radii.size, threads, report)
        return sums(space_of(self.z), radii, threads), xz


def _sparse(x: np.ndarray, y: np.ndarray, z: np.ndarray, k: int) -> bool:
    """Whether so few of a row's neighbours in Z are also near in X that a tree for each surrogate pays."""
    n, columns = x.shape[1], len(x) + len(y) + len(z)
    in_z, in_xz = (n * (k / n) ** (width / columns) for width in (len(z), len(x) + len(z)))
    return (in_z - 2 * in_xz) * x.itemsize > TREE_COST


@kernel
def _lay_out(x: np.ndarray, donors: np.ndarray, places: np.ndarray, xs: np.ndarray, first: int, last: int) -> None:
    """Fill `xs[tile, place, column, lane]`. Spare lanes repeat the last surrogate."""
    for tile in range(len(xs)):
        for row in range(unsigned(first), unsigned(last)):
            place = unsigned(places[row])
            for column in range(len(x)):
                for lane in range(LANES):
                    surrogate = unsigned(min(tile * LANES + lane, len(donors) - 1))
                    xs[tile, place, column, lane] = x[column, as_index(donors[surrogate, row])]


@kernel
def _follow_x(
    radii: np.ndarray, donors: np.ndarray, places: np.ndarray, x_places: np.ndarray, by_value: np.ndarray
) -> None:
    """Store each radius at the place of the value of X that its row took."""
    for row in range(len(places)):
        for lane in range(len(donors)):
            by_value[as_index(x_places[as_index(donors[lane, row])]), lane] = radii[as_index(places[row]), lane]
