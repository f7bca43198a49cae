"""JSON objects of columns, and records."""
