"""Runs programs side by side. On a CPU each uses one core."""

import concurrent.futures
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax

from jaxsched._model.promotion import standard_promotion


def side_by_side(program: Callable[..., Any], calls: Iterable[Sequence[Any]], workers: int) -> list[Any]:
    """The result of `program(*call)` for each call, on the host."""
    threads = concurrent.futures.ThreadPoolExecutor(workers)
    try:
        return list(threads.map(standard_promotion(lambda call: jax.device_get(program(*call))), calls))
    finally:
        # Ctrl-C must not wait for a thread that compiles.
        threads.shutdown(wait=False, cancel_futures=True)


def in_background(call: Callable[[], Any]) -> concurrent.futures.Future[Any]:
    """Runs a call on a new thread. The process waits for it at its end, as no compiler can be cut short."""
    thread = concurrent.futures.ThreadPoolExecutor(1)
    future = thread.submit(call)
    thread.shutdown(wait=False)
    return future
