"""The parts of `experiments.resources`."""
