"""The statistic of many surrogates at once. Only X differs between them, so the rest is shared."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cmitest.engine.ball import Ball, add_digammas, bracket, collect, count_below, make_ball, reach_out, stride
from cmitest.engine.digamma import UNIT, digammas
from cmitest.engine.jit import as_index, kernel, signed, step, unsigned
from cmitest.engine.lanes import Scratch, count_within, kth_distances, make_scratch
from cmitest.engine.single import sum_digammas
from cmitest.engine.space import Space, aligned, make_space, padded
from cmitest.engine.threads import spread
from cmitest.engine.vector import LANES, largest, load, smallest, store

MAX_X_VALUES = 10_000_000  # each takes up to a kilobyte, in 128 versions
CACHE_BYTES = 1 << 19  # the share of a core's cache that the versions of X may fill


class Sums(NamedTuple):
    """For each surrogate, sums over the rows of the digamma of a count."""

    z: np.ndarray
    xz: np.ndarray
    yz: np.ndarray


class Engine:
    """Holds `[column, row]` arrays of one dtype, and gives the statistic of any reordering of X."""

    def __init__(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, k: int) -> None:
        if x.size > MAX_X_VALUES:
            raise ValueError(f"X is limited to {MAX_X_VALUES:,} values. Swap it with Y, or use fewer rows or columns.")
        self.x, self.k, self.n = x, k, x.shape[1]
        self.space = make_space(np.concatenate((z, y)), len(z) or len(y))
        # With no Z the ball around a value of X is the same in every surrogate, so it has its own space.
        self.x_space = None if len(z) else make_space(x, len(x))

    @property
    def batch_size(self) -> int:
        """How many surrogates it pays to take together."""
        return LANES * min(max(CACHE_BYTES // (LANES * self.x.nbytes), 2), 8)

    def statistics(
        self, donors: np.ndarray, threads: int = 1, report: Callable[[float], None] | None = None
    ) -> np.ndarray:
        """The statistic when each row takes the X of row `donors[surrogate, column, row]`.

        One column of donors serves all of X. With no Z there must be just one, and a permutation.
        """
        space, n, k, count = self.space, self.n, self.k, len(donors)
        lanes, psi, has_z = padded(count), digammas(n), self.x_space is None
        xs = aligned((lanes // LANES, n, len(self.x), LANES), self.x.dtype)
        radii = aligned((n, lanes), space.floor.dtype)
        spread(lambda *rows: _lay_out(self.x, donors, space.places, xs, *rows), n, 5e-10 * xs.size, threads)

        def work(first: int, last: int) -> np.ndarray:
            sums = np.zeros((3, count), np.int64)
            _sum_rows(xs, space, has_z, k, psi, make_ball(space), make_scratch(space), radii, Sums(*sums), first, last)
            return sums

        candidates = n * max((k / n) ** 0.7, 0.05)  # an outlier in X can make most rows candidates
        seconds = n * (1e-6 + 3e-11 * candidates * xs[:, 0].nbytes)
        z, xz, yz = np.sum(spread(work, n, seconds, threads, report), axis=0)
        if self.x_space is not None:
            by_value = np.empty((n, count), radii.dtype)
            _follow_x(radii, donors, space.places, self.x_space.places, by_value)
            z, xz = n * psi[n], sum_digammas(self.x_space, by_value, k, threads)
        return (psi[k] + (z - xz - yz) / n) * UNIT


@kernel
def _lay_out(x: np.ndarray, donors: np.ndarray, places: np.ndarray, xs: np.ndarray, first: int, last: int) -> None:
    """Fill `xs[tile, place, column, lane]`. Spare lanes repeat the last surrogate."""
    for tile in range(len(xs)):
        for row in range(unsigned(first), unsigned(last)):
            place = unsigned(places[row])
            for column in range(len(x)):
                source = min(column, donors.shape[1] - 1)
                for lane in range(LANES):
                    surrogate = unsigned(min(tile * LANES + lane, len(donors) - 1))
                    xs[tile, place, column, lane] = x[column, as_index(donors[surrogate, source, row])]


@kernel
def _follow_x(
    radii: np.ndarray, donors: np.ndarray, places: np.ndarray, x_places: np.ndarray, by_value: np.ndarray
) -> None:
    """File each radius under the value of X that its row took."""
    for row in range(len(places)):
        for lane in range(len(donors)):
            by_value[as_index(x_places[as_index(donors[lane, 0, row])]), lane] = radii[as_index(places[row]), lane]


@step
def _find_radii(
    xs: np.ndarray,
    space: Space,
    ball: Ball,
    scratch: Scratch,
    radii: np.ndarray,
    place: int,
    k: int,
    fewest: int,
    wanted: int,
    reach: int,
) -> tuple[int, int, int]:
    """Find one row's radius in every lane. Returns the size of what was measured, and the extreme radii.

    The guess is that each radius holds between `fewest` and `wanted` rows in (Y, Z), within `reach`.
    """
    while True:
        size, high = reach_out(space, ball, place, wanted, reach)
        if wanted < len(space.order):
            high = bracket(ball.full, size, wanted, 4 + wanted // 32, high)[1]
        count = collect(space, ball, ball.full, size, signed(0), high)
        low = bracket(ball.near, count, max(fewest, k + 1), 4 + k // 16, high)[0]
        least, most = high, low
        for tile in range(len(xs)):
            found = kth_distances(xs[tile], ball.places, ball.near, count, place, k, low, high, scratch)
            store(radii, tile * LANES, found)
            least, most = min(least, smallest(found)), max(most, largest(found))
            if most >= high:
                break
        if most >= high:
            wanted, reach = count + count // 4 + 1, high + stride(high)
        elif least <= low and fewest > k + 1:
            fewest = 0
        else:
            return size, least, most


@kernel
def _sum_rows(
    xs: np.ndarray,
    space: Space,
    has_z: bool,
    k: int,
    psi: np.ndarray,
    ball: Ball,
    scratch: Scratch,
    radii: np.ndarray,
    sums: Sums,
    first: int,
    last: int,
) -> None:
    fewest, wanted, reach = signed(0), 3 * k, space.ceiling  # guesses, which only affect the time
    for place in range(first, last):
        size, least, most = _find_radii(xs, space, ball, scratch, radii[place], place, k, fewest, wanted, reach)
        used = radii[place, : len(sums.z)]
        add_digammas(space, ball, ball.full, size, used, psi, sums.yz)
        if has_z:
            add_digammas(space, ball, ball.boxed, size, used, psi, sums.z)
            count = collect(space, ball, ball.boxed, size, signed(0), most)
            for tile in range(len(xs) - 1, -1, -1):  # the last tile is the one still in the cache
                start, counts = tile * LANES, ball.boxed  # free, now that its rows are collected
                limits = load(radii, (place, start))
                store(counts, 0, count_within(xs[tile], ball.places, ball.near, count, place, limits))
                for lane in range(min(LANES, len(used) - start)):
                    sums.xz[start + lane] += psi[counts[lane]]
        # The next guesses follow this row at once when it needed more, and slowly when it needed less.
        inner, outer = count_below(ball.full, size, least), count_below(ball.full, size, most)
        fewest = min(inner - inner // 8 - 8, fewest + inner // 32 + 1)
        wanted, reach = max(outer + outer // 16 + 4, wanted - wanted // 32), most + 2 * stride(most)
