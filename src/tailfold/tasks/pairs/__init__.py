"""Emotion-cause pair extraction, after JCB: reader, graph network, constraints and scores."""
