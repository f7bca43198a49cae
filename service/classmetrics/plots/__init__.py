"""A report's pictures, with Matplotlib. Only `Report.plot` loads them."""
