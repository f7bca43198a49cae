"""Lists, arrays, tensors and data frames."""
