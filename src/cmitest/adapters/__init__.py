"""The test as each host library expects it. Importing an adapter does not import its host."""
