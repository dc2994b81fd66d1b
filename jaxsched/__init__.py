"""jaxsched decides which task runs on which machine, and when.

The names in `__all__` are the public interface. Whatever lies in a module with a leading underscore
may change.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, and imported when first used, since Snakemake must not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
