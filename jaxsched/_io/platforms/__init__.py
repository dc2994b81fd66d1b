"""Machines and links, and the problem of running a workflow on them."""
