"""Scores against the gold answers, and how far to trust them."""
