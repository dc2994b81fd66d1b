"""Measurements. Run each as `python -m experiments.NAME`."""
