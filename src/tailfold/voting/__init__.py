"""From many models' probabilities to one decision."""
