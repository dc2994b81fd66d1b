"""The default algorithm: annealing in windows that slide along the order."""
