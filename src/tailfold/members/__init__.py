"""The kinds of model that can vote, and fitting them on a split."""
