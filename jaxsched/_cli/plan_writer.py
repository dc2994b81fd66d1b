"""Writes the plan and the chart of a Snakemake run, in a process that its scheduler starts.

Each line of input names a file with a request as for `planner.py`, which also has the paths `plan` and
`gantt`, or one of them. Each line of output is a warning in JSON, or `null` once the input has ended and the
last plan is written. The last chart is then still drawn, whether or not Snakemake is there.
"""

import contextlib
import functools
import json
import os
import pathlib
import queue
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator

import jaxsched as js
from jaxsched._apps.engines.snakemake import destinations
from jaxsched._cli.planner import plan_for

# The cores are the jobs', so after a chart comes a rest of this many times as long.
_REST = 10


def main() -> None:
    """Charts have a thread of their own, so that the last plan does not wait for one."""
    charts, over = queue.SimpleQueue[Callable[[], None] | None](), threading.Event()
    drawing = threading.Thread(target=_draw, args=(charts, over))
    drawing.start()
    for line in sys.stdin.buffer:
        with _reported():
            message = pathlib.Path(os.fsdecode(line.rstrip(b"\n")))
            request = json.loads(message.read_bytes())
            message.unlink()
            problem, plan = plan_for(request)
            if path := request.get("plan"):
                _write(path, functools.partial(js.write, problem, path, plan))
            if path := request.get("gantt"):
                charts.put(
                    functools.partial(_write, path, functools.partial(js.plot_gantt, problem, plan, path))
                )
    _say(None)
    charts.put(None)
    over.set()
    drawing.join()


def _draw(charts: "queue.SimpleQueue[Callable[[], None] | None]", over: threading.Event) -> None:
    """Draws only the newest of the charts that wait. `None` is the end."""
    while True:
        waiting = [charts.get(), *(charts.get() for _ in range(charts.qsize()))]
        began = time.monotonic()
        for draw in [*filter(None, waiting)][-1:]:
            draw()
        if None in waiting:
            return
        over.wait(_REST * (time.monotonic() - began))


def _write(path: str, write: Callable[[], object]) -> None:
    """A job may have made a file there since the run began."""
    with _reported():
        destinations.refuse_foreign(path)
        write()
        destinations.note_written(path)


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _say(f"the plan is not written: {error}")


def _say(warning: str | None) -> None:
    with contextlib.suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), json.dumps(warning).encode() + b"\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
    # Snakemake may be waiting, and Python is slow to unload its libraries.
    os._exit(0)
