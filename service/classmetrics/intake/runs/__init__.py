"""The runs of a comparison, from each kind of input."""
