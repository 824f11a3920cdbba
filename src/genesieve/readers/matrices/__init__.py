"""Expression values and counts."""
