"""Batches become a tally: a value that can be merged, saved as counts, and resolved to evidence."""
