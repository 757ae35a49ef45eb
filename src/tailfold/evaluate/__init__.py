"""Scores against the gold answers, how far to trust them, and the report."""
