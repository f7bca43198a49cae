"""From a report to bytes: one file a format."""
