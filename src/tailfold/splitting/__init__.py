"""Which rows train, validate and test in each fold."""
