"""What went wrong in a run, and what would put it right."""
