"""Starts and hears the process with CP-SAT. If that crashes, or must end at once, nothing here is lost."""

import atexit
import contextlib
import importlib.util
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

# One process that has finished its work waits for more, since it takes most of a second to start.
_idle: list["Process"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def is_installed() -> bool:
    return importlib.util.find_spec("ortools") is not None


def is_warm() -> bool:
    return bool(_idle)


class Process:
    """Neither `tell` nor `heard` waits for it.

    Attributes:
        is_done: whether it has no more to say of its statement.
    """

    def __init__(self) -> None:
        # In a session of its own, it does not get the terminal's Ctrl-C.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "jaxsched._exact.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.is_done = False
        for loop in self._write, self._read:
            threading.Thread(target=loop, daemon=True).start()

    @classmethod
    def taken(cls) -> "Process":
        with contextlib.suppress(IndexError):
            process = _idle.pop()
            process.is_done = False
            return process
        return cls()

    @property
    def has_crashed(self) -> bool:
        return self._child.poll() is not None

    def tell(self, message: Any) -> None:
        self._outbox.put(message)

    def heard(self, seconds: float = 0.0) -> Iterator[Any]:
        """What it has said since. It waits so long for the first message."""
        with contextlib.suppress(queue.Empty):
            while not self.is_done:
                message, seconds = self._inbox.get(timeout=seconds), 0.0
                self.is_done = message is None
                yield from () if self.is_done else [message]

    def release(self) -> None:
        if self.is_done and not self.has_crashed and not _idle:
            _idle.append(self)
        else:
            self.kill()

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
        self._outbox.put(None)

    def _write(self) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            while (message := self._outbox.get()) is not None:
                pickle.dump(message, pipe)
                pipe.flush()

    def _read(self) -> None:
        assert self._child.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError), self._child.stdout as pipe:
            while True:
                self._inbox.put(pickle.load(pipe))
        self._child.wait()
        self._inbox.put(None)


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().kill()
