"""What a search makes small, and which of two plans is better."""
