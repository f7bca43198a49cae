"""Bytes, files or Python data become batches of raw columns: one file or folder a format."""
