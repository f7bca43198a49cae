"""Logs and the service's own metrics."""
