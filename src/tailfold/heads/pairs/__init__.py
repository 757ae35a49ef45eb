"""JCB's graph network, constrained learning and boundary adjusting."""
