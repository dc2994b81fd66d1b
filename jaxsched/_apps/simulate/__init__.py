"""A plan as it would really run: with ports, with noise, and fitted to recorded runs."""
