"""From a tally to numbers, in NumPy alone."""
