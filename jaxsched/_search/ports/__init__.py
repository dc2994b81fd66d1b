"""The search for problems with ports: annealing on an estimate that counts each port's work."""
