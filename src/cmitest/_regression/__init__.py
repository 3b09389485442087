"""The regression of X and Y on Z, whose residuals the default test probes."""
