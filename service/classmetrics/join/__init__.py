"""A table of truth and a table of predictions become one ordinary table."""
