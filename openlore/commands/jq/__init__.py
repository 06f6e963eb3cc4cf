"""jq, run by libjq inside the worker."""
