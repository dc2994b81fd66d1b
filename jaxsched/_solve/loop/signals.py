"""Ctrl-C, and SIGTERM, with which a batch system ends a job. A handler of the user's own is left alone."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """A block in which SIGTERM raises `KeyboardInterrupt`."""
    with _replacing(signal.SIGTERM, signal.SIG_DFL, signal.default_int_handler):
        yield


@contextlib.contextmanager
def ctrl_c_kills() -> Iterator[None]:
    """A block with nothing to save, in which Ctrl-C ends the process at once and without a word."""
    with _replacing(signal.SIGINT, signal.default_int_handler, signal.SIG_DFL):
        yield


@contextlib.contextmanager
def put_off(heard: list[int]) -> Iterator[None]:
    """A block in which a signal that would raise `KeyboardInterrupt` is only added to `heard`."""
    handlers = signal.default_int_handler, lambda number, _: heard.append(number)
    with _replacing(signal.SIGINT, *handlers), _replacing(signal.SIGTERM, *handlers):
        yield


@contextlib.contextmanager
def _replacing(number: int, old: Any, new: Any) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        # Python lets no other thread set a handler.
        if threading.current_thread() is threading.main_thread() and signal.getsignal(number) is old:
            undo.callback(signal.signal, number, old)
            signal.signal(number, new)
        yield
