"""The parts of `experiments.models`."""
