"""Runs inside Snakemake, and so never imports JAX, which would delay the first jobs and could claim a GPU."""
