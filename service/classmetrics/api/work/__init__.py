"""Where a job runs: in the server, or in a worker process."""
