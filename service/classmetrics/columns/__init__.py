"""A sample and the options say which column has which role. Nothing here reads a row beyond the sample."""
