"""What machine to rent for a workflow."""
