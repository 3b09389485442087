"""The size of a dependence: the information between the residuals, as a term for each row, and its interval."""
