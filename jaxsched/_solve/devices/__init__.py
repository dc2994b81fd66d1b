"""Spreading a search over cores, devices and processes."""
