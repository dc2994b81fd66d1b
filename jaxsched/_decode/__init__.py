"""From genes to schedules: each decoder as JAX loops, with its kernel in `cuda`."""
