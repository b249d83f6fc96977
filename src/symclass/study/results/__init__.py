"""A replicate's checkpoint and record, and from records to reports and to the archive."""
