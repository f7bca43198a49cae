"""A comparison of models: its reply as data, and one file a format."""
