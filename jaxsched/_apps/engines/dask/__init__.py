"""A Dask graph as a problem, and its plan as annotations."""
