"""Our arithmetic mixes counts, flags and times, as Optax's does, whatever the caller's JAX forbids."""

import contextlib
from collections.abc import Iterator

import jax


@contextlib.contextmanager
def _standard() -> Iterator[None]:
    with jax.numpy_dtype_promotion("standard"):
        yield


# It decorates each way into traced code: a public function, a rule that JAX calls later, or a thread.
standard_promotion = _standard()
