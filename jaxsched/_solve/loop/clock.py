"""A stopwatch that stands still while JAX compiles."""

import contextlib
import copy
import math
import threading
import time
from collections.abc import Iterator
from typing import Any, Self

import jax


class Clock:
    """Each `with` block starts it from 0. Inside, it hears of every compilation on this thread.

    Attributes:
        held: while it is set, `seconds` reads as this.
    """

    def __init__(self) -> None:
        self._pauses: list[tuple[float, float]] = []
        self.held: float | None = None

    def __enter__(self) -> Self:
        # JAX reports in wall-clock time.
        self._began, self._thread, self._pauses = time.time(), threading.get_ident(), []
        jax.monitoring.register_event_time_span_listener(self._hear)
        return self

    def __exit__(self, *error: object) -> None:
        jax.monitoring.unregister_event_time_span_listener(self._hear)

    def _hear(self, event: str, start_time: float, end_time: float, **details: Any) -> None:
        if event.startswith("/jax/core/compile/") and threading.get_ident() == self._thread:
            self._pauses.append((start_time, end_time))

    def lap(self) -> Self:
        """A clock that starts from 0 now, and stands still whenever this one does."""
        lap = copy.copy(self)
        lap._began += self.running
        return lap

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Counts a block as compiling. A GPU does part of that on a program's first run, unheard."""
        began = time.time()
        try:
            yield
        finally:
            self._pauses.append((began, time.time()))

    @property
    def compile_seconds(self) -> float:
        total, covered = 0.0, -math.inf
        for start, end in sorted(self._pauses):
            total += max(end - max(start, covered), 0)
            covered = max(covered, end)
        return total

    @property
    def running(self) -> float:
        return time.time() - self._began - self.compile_seconds

    @property
    def seconds(self) -> float:
        return self.running if self.held is None else self.held
