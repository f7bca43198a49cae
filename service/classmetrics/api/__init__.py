"""HTTP: the app, admission, workers and telemetry."""
