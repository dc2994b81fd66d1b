"""List scheduling as an environment: `reset`, and then one `step` for each task."""

from jaxsched._apps.learning.env import State, reset, step

__all__ = ["State", "reset", "step"]
