"""A new plan for the rest of a run."""
