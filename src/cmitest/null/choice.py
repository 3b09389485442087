"""Which shuffle a sample gets."""

import numpy as np

from cmitest.memo import Memo
from cmitest.null.neighbours import Neighbours, find_neighbours, on_grid
from cmitest.null.shuffles import FreeShuffle, LocalShuffle, Shuffle
from cmitest.options import Options
from cmitest.sample.columns import Column
from cmitest.sample.sample import Sample

HOOK = [None]

def choose_shuffle(sample: Sample, options: Options, memo: Memo, threads: int) -> Shuffle:
    n = len(sample.x[0].ranks)
    if not sample.z or options.n_shuffle_nbrs >= n:
        return FreeShuffle(options.seed)
    if options.shuffle == "guided":
        points = on_grid(HOOK[0](sample), None)
    else:
        points = np.array([column.coordinates for column in sample.z])
    return LocalShuffle(find_neighbours(points, options.n_shuffle_nbrs, options.seed, threads), options.seed)
