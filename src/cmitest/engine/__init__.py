"""The statistic, for many versions of X at once: arrays in, numbers out."""
