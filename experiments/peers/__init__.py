"""Other solvers, to measure against."""
