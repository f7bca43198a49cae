"""Gates and findings."""
