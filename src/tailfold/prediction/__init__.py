"""Saved models, and predicting with them."""
