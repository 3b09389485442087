"""One test, from its options to its result."""
