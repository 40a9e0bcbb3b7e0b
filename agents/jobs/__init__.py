"""Heavy work, as values that a worker process runs."""
