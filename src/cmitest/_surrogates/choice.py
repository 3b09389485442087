"""Which shuffle a sample gets."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from cmitest._data.categories import strata
from cmitest._data.columns import untied
from cmitest._data.sample import Sample
from cmitest._regression.fit import Fit, fit_guide
from cmitest._runtime.cache import Cache
from cmitest._runtime.errors import InputError
from cmitest._surrogates.blocks import (
    BlockShuffle,
    ResidualShuffle,
    autocorrelations,
    inflation,
    plan_blocks,
    shared_memory,
)
from cmitest._surrogates.nearness import guided_neighbours, plain_neighbours
from cmitest._surrogates.shuffles import FreeShuffle, KeepLots, LocalShuffle, Shuffle

CHANCE_SHARE = 0.6  # of the memory that X has in common with Z; the rest is taken to be Z's effect


class ShuffleOptions(Protocol):
    """The options of a test that bear on its shuffle."""

    @property
    def shuffle(self) -> str: ...
    @property
    def transform(self) -> str: ...
    @property
    def n_shuffle_nbrs(self) -> int: ...
    @property
    def block_length(self) -> int | None: ...
    @property
    def seed(self) -> int: ...


def needs_fit(sample: Sample, options: ShuffleOptions) -> bool:
    """Whether `choose_shuffle` has a use for the fit of X and Y on Z."""
    if options.shuffle == "blocks" and options.block_length != 1:
        return not options.block_length
    numeric = not all(column.nominal for column in sample.z)
    return options.shuffle != "local" and numeric and options.n_shuffle_nbrs < sample.n


def choose_shuffle(
    sample: Sample, fit: Fit | None, options: ShuffleOptions, cache: Cache, threads: int
) -> tuple[Sample, Shuffle]:
    """The shuffle, after the sample whose X it moves: for time series, X and Y may have changed places."""
    length = options.block_length or 1
    if fit is not None and options.shuffle == "blocks" and not options.block_length:
        length, swap = plan_blocks(fit)
        sample = sample.swapped() if swap else sample
    if options.shuffle == "blocks" and length > 1:
        return sample, _shuffle_blocks(sample, length, options)
    shuffle = _shuffle_rows(sample, options, fit, cache, threads)
    x, *others = sample.x
    if x.tie_order is None or others or options.shuffle == "local" or options.transform == "standardize":
        return sample, shuffle
    return sample, KeepLots(shuffle, x, strata(sample.z))


def _shuffle_blocks(sample: Sample, length: int, options: ShuffleOptions) -> Shuffle:
    if 2 * length > len(sample.x[0].ranks):
        raise InputError(f"Blocks of {length} leave too few to shuffle. Use at most half of the rows.")
    if not sample.z:
        return BlockShuffle(length, options.seed)
    # Slow series follow each other by chance, so the fit is made again with a higher bar.
    x = tuple(map(untied, sample.x))
    memory = autocorrelations(np.array([column.doubled_midranks for column in sample.x + sample.z]))
    with_z = shared_memory(memory[: len(x)], memory[len(x) :])
    fit = fit_guide(replace(sample, x=x), inflation(CHANCE_SHARE * with_z))
    length = options.block_length or max(length, plan_blocks(fit)[0])
    return ResidualShuffle(BlockShuffle(length, options.seed), x, fit)


def _shuffle_rows(sample: Sample, options: ShuffleOptions, fit: Fit | None, cache: Cache, threads: int) -> Shuffle:
    z, n, count, seed = sample.z, len(sample.x[0].ranks), options.n_shuffle_nbrs, options.seed
    if not z or count >= n:
        return FreeShuffle(seed)
    if fit is None or all(column.nominal for column in z):
        key = (count, *(column.key for column in z))
        neighbours = cache.get(key, lambda: plain_neighbours(z, count, seed, threads), 4 * n * (count + 1))
    else:
        neighbours = guided_neighbours(z, fit, count, seed, threads)
    return LocalShuffle(neighbours, seed)
