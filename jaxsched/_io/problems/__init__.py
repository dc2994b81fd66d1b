"""Problem files, one module a format."""
