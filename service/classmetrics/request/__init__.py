"""Options, and the columns that are there, become a plan."""
