"""A Dask graph as a problem, and the plugins that follow its plan."""
