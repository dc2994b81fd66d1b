"""A stopwatch that stands still while JAX compiles."""

import contextlib
import copy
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
        # Each has its start, its end and the length of all up to it, and none overlap.
        self._pauses: list[tuple[float, float, float]] = []
        self._lock = threading.RLock()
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
            self._pause(start_time, end_time)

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
            self._pause(began, time.time())

    def _pause(self, start: float, end: float) -> None:
        with self._lock:
            while self._pauses and self._pauses[-1][1] > start:
                first, last, _ = self._pauses.pop()
                start, end = min(start, first), max(end, last)
            self._pauses.append((start, end, self.compile_seconds + end - start))

    @property
    def compile_seconds(self) -> float:
        with self._lock:
            return self._pauses[-1][2] if self._pauses else 0.0

    @property
    def running(self) -> float:
        return time.time() - self._began - self.compile_seconds

    @property
    def seconds(self) -> float:
        return self.running if self.held is None else self.held
