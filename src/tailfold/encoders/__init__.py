"""From text to the features that members read."""
