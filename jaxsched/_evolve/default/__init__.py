"""Our default algorithm: a population of annealing chains."""
