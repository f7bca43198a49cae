"""Which rows to look at: the telling mistakes, and the weak slices."""
