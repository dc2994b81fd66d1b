"""When each task runs. A CUDA source lies beside the JAX code that it equals."""
