"""Measures of a schedule. Each is `metric(problem, schedule) -> scalar`, and works under `jit` and `vmap`."""

from jaxsched._objectives.metrics import schedule_length_ratio, speedup, transfer_time, utilisation

__all__ = ["schedule_length_ratio", "speedup", "transfer_time", "utilisation"]
