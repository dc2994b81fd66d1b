"""What training a scheduler, or a model of run times, needs. All of it is pure JAX."""
