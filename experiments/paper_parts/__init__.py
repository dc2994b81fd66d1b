"""The parts of `experiments.paper`, one a result of the 2013 paper."""
