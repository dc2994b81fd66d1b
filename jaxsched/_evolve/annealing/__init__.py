"""Simulated annealing on whole plans: the local search for any objective."""
