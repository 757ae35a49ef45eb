"""From the members' scores to one decision."""
