"""The label rules. They run once a request, on the distinct values, and are the same for every format."""
