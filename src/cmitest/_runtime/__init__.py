"""What all layers run on: the compiler, vectors, random streams, threads, the cluster, the cache and errors."""
