"""The null hypothesis: whose X each row takes in a surrogate."""
