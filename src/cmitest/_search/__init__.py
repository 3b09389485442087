"""Learning a graph: a score proposes it, and the test judges each edge. Nodes are numbered from 0."""
