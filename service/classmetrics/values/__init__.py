"""Cells become labels, numbers, lists and times."""
