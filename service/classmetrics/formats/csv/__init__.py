"""CSV and TSV. Every cell stays text."""
