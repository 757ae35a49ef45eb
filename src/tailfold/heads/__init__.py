"""The trainable networks and their losses, one package a task."""
