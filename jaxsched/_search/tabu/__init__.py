"""Tabu search on the critical path, for tasks that are tied to few processors."""
