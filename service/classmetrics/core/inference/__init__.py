"""From influences to variances, intervals and tests."""
