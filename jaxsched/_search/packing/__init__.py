"""The search for short plans of tasks that share resources."""
