"""All that knows of XLA or CUDA."""
