"""Running any search against the clock."""
