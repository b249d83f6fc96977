"""What a selection found: its scores, and its conclusions and cautions in words."""
