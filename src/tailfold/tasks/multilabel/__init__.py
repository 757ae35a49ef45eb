"""Multi-label classification, after PAI: reader, views, head, losses and scores."""
