"""The core: C++ that is built with the package, takes sizes at run time, and needs no XLA."""
