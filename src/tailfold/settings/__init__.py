"""The parameters of params.yaml: their schema, and loading them."""
