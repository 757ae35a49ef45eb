"""Fitting one network per member and fold."""
