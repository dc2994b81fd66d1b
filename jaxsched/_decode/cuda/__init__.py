"""The CUDA kernels, and the one launcher that puts them into an XLA program."""
