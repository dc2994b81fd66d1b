"""Has a Dask cluster follow a plan. It needs the extra `[dask]`."""

from jaxsched._apps.engines.dask.compute import compute, plan

__all__ = ["compute", "plan"]
