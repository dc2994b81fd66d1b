"""The parts of `experiments.shops`."""
