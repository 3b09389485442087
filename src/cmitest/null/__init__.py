"""The null hypothesis: whose X each row takes in a surrogate, and the p-value that follows."""
