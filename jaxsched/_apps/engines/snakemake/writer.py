"""The process that writes the plan's files, and may outlive Snakemake. Its code is `_cli/plan_writer.py`."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from typing import Any

from jaxsched._apps.engines.snakemake.planner import started

# The next command of a script may read the plan, which takes a moment once the process has its imports.
# A chart is awaited only for as long as a small one takes.
_PLAN_SECONDS, _CHART_SECONDS = 60.0, 1.0


class Writer:
    """It starts with the run, so that its imports are done by the end."""

    def __init__(self, paths: Mapping[str, str], warn: Callable[[str], None]) -> None:
        self._paths, self._warn = paths, warn
        # In a session of its own, neither Ctrl-C nor a hang-up reaches it.
        self._process = started(
            "jaxsched._cli.plan_writer", stderr=subprocess.DEVNULL, start_new_session=True
        )
        self._has_plan = threading.Event()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def send(self, request: dict[str, Any]) -> None:
        """It goes through a file, since a full pipe would make us wait."""
        assert self._process.stdin
        with tempfile.NamedTemporaryFile("w", prefix="jaxsched-", delete=False) as file:
            file.write(json.dumps(request | dict(self._paths)))
        try:
            os.write(self._process.stdin.fileno(), os.fsencode(file.name) + b"\n")
        except BrokenPipeError:
            os.unlink(file.name)

    def close(self) -> bool:
        """Returns whether the writing is over. If it is not, it goes on without us."""
        assert self._process.stdin
        self._process.stdin.close()
        if "plan" in self._paths:
            self._has_plan.wait(_PLAN_SECONDS)
        self._listener.join(_CHART_SECONDS)
        return not self._listener.is_alive()

    def _listen(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            if warning := json.loads(line):
                self._warn(warning)
            else:
                self._has_plan.set()
        self._has_plan.set()
        if status := self._process.wait():
            self._warn(f"the plan is not written: its process ended with status {status}")
