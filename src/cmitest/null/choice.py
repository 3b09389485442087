"""Which shuffle a sample gets."""

from dataclasses import replace

from cmitest.memo import Memo
from cmitest.null.blocks import BlockShuffle, ResidualShuffle, block_length
from cmitest.null.guide.fit import Fit, fit_guide
from cmitest.null.nearness import guided_points, plain_points
from cmitest.null.neighbours import find_neighbours
from cmitest.null.shuffles import FreeShuffle, KeepLots, LocalShuffle, Shuffle
from cmitest.options import Options
from cmitest.sample.sample import Sample


def choose_shuffle(sample: Sample, options: Options, memo: Memo, threads: int) -> Shuffle:
    fit = None
    if options.shuffle == "blocks":
        fit = fit_guide(sample)
        if (length := block_length(fit)) > 1:
            return _shuffle_blocks(sample, fit, BlockShuffle(length, options.seed))
    shuffle = _shuffle_rows(sample, options, fit, memo, threads)
    x, *others = sample.x
    if x.lots is None or others or options.shuffle == "local" or options.transform == "standardize":
        return shuffle
    return KeepLots(shuffle, x.levels, x.ranks, x.lots)


def _shuffle_blocks(sample: Sample, fit: Fit, blocks: Shuffle) -> Shuffle:
    if not sample.z:
        return blocks
    if fit.n_x > len(sample.x):  # a category needs one residual, not one for each level
        fit = fit_guide(sample._replace(x=tuple(replace(column, nominal=False) for column in sample.x)))
    return ResidualShuffle(blocks, sample.x, fit)


def _shuffle_rows(sample: Sample, options: Options, fit: Fit | None, memo: Memo, threads: int) -> Shuffle:
    z, n, count, seed = sample.z, len(sample.x[0].ranks), options.n_shuffle_nbrs, options.seed
    if not z or count >= n:
        return FreeShuffle(seed)
    if options.shuffle == "local" or all(column.nominal for column in z):
        key = (count, *(column.key for column in z))
        neighbours = memo.get(key, lambda: find_neighbours(plain_points(z), count, seed, threads), 4 * n * (count + 1))
    else:
        points = guided_points(z, fit or fit_guide(sample), count, seed, threads)
        neighbours = find_neighbours(points, count, seed, threads)
    return LocalShuffle(neighbours, seed)
