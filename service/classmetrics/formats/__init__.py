"""One file or folder a format. Each gives a table's names, a sample and batches, and knows no roles."""
