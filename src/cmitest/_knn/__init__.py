"""Trees, the neighbour search and the counting kernels: arrays in, numbers out."""
