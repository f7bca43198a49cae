"""One column's cells become codes, numbers, lists or times."""
