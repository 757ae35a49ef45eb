"""From users' files to a dataset, and its split into folds."""
