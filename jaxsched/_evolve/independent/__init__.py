"""Searches for tasks without edges, where only the loads matter and a move costs O(1)."""
