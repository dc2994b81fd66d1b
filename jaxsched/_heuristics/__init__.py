"""One-pass schedulers and lower bounds."""
