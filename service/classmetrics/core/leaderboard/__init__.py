"""Ranks models that were scored on the same rows. docs/compare.md explains the method."""
