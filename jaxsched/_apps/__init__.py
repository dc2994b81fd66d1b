"""What is built on `solve` or on a schedule."""
