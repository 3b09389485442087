"""What the rows are: independent, a series, or in groups. The fit, the test and the effect size all ask here."""
