"""The parts of `experiments.engines`."""
