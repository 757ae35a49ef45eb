"""From text to the features that heads read."""
