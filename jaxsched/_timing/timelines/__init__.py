"""What is free when, one file for each kind of resource."""
