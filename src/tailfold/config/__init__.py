"""The schema of params.yaml, and loading it."""
