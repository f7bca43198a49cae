"""Whatever a caller gives becomes tables: the steps from a source to its columns, in their order."""
