"""A table of commands as a workflow for Snakemake, in a folder that remembers what is done."""

import contextlib
import hashlib
import importlib.resources
import json
import math
import os
import pathlib
import re
from collections.abc import Callable, Sequence

import numpy as np

from jaxsched._apps.engines.snakemake import records
from jaxsched._model.atomic import write_atomically
from jaxsched._model.display import task_names_of
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.resources import MEMORY

# Snakemake's amounts are whole: megabytes of memory, and thousandths of anything else.
_MEGABYTE, _PARTS = 1e6, 1000


class Commands:
    """The `[n]` commands of a problem on one machine.

    Attributes:
        ids: `[n]` names for files, which are safe in a shell whatever the tasks are called.
    """

    def __init__(self, problem: Problem, commands: Sequence[str], folder: pathlib.Path) -> None:
        require_support("run", problem)
        self._problem, self.folder = problem, folder
        self._scripts = [command.encode() for command in commands]
        self.ids = [
            f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
            for name in task_names_of(problem)
        ]
        self.parents: list[list[int]] = [[] for _ in commands]
        for parent, child in problem.edges.tolist():
            self.parents[child].append(parent)

    def log(self, task: int) -> pathlib.Path:
        return self.folder / "logs" / f"{self.ids[task]}.log"

    def has_begun(self, task: int) -> bool:
        """Whether an unfinished task has begun since the workflow was `written`."""
        return self.log(task).exists()

    def finished(self) -> np.ndarray:
        """`[n]`. A task is finished if its present command has succeeded, and all before it are finished."""
        done = np.zeros(len(self.ids), bool)
        for task in self._problem._topology.order.tolist():
            with contextlib.suppress(FileNotFoundError):
                is_same = (self.folder / "done" / self.ids[task]).read_bytes() == self._scripts[task]
                done[task] = is_same and done[self.parents[task]].all()
        return done

    def measured(self) -> np.ndarray:
        """`[n]` seconds from earlier runs; NaN for a task that has never ended."""
        times = records.Record(records.TIMES, self.folder)["task"]
        return np.array([times.get(f"task (id={own})", np.nan) for own in self.ids])

    def lock(self, on_wait: Callable[[], None]) -> None:
        """Waits for any other run in the folder. The lock is then this process's standard input.

        The tasks' shells inherit that, so it also lasts while the tasks of a killed run go on.
        """
        import fcntl  # Windows lacks it, and the other commands must load there.

        self.folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(self.folder / "lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.dup2(lock, 0)
        os.set_inheritable(0, True)

    def written(self, order: Sequence[int], seconds: np.ndarray | None) -> list[str]:
        """Writes the workflow that runs these tasks in this order, and returns Snakemake's arguments."""
        problem, waiting = self._problem, {task: place for place, task in enumerate(order)}
        (self.folder / "commands").mkdir(exist_ok=True)
        # Children go first, so that an interruption never leaves one marked as done after a stale parent.
        for task in reversed(order):
            (self.folder / "done" / self.ids[task]).unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                self.log(task).replace(self.log(task).with_suffix(".earlier.log"))
            (self.folder / "commands" / self.ids[task]).write_bytes(self._scripts[task])
        limits = self._limits()
        keeps = np.zeros(len(self.ids)) if problem.keeps is None else problem.keeps
        storage = math.inf if problem.storage is None else float(np.min(problem.storage))
        unit = 2**40 / storage if 0 < storage < 2**20 else 1
        tasks = {
            f"done/{own}": {
                "parents": [f"done/{self.ids[one]}" for one in self.parents[task] if task in waiting],
                "cores": max(int(problem.cores[task]), 1),
                "place": waiting.get(task),
                "seconds": None if seconds is None else float(seconds[task]),
                "keeps": int(keeps[task] * unit) if storage < math.inf else 0,
            }
            | {name: int(need[task]) for name, (need, _) in limits.items()}
            for task, own in enumerate(self.ids)
        }
        wanted = [f"done/{self.ids[task]}" for task in order]
        run = {"folder": os.getcwd(), "resources": [*limits], "wanted": wanted, "tasks": tasks}
        write_atomically(self.folder / "tasks.json", json.dumps(run).encode())
        snakefile = importlib.resources.files(__package__).joinpath("commands.smk").read_bytes()
        write_atomically(self.folder / "Snakefile", snakefile)
        resources = [f"{name}={int(most)}" for name, (_, most) in limits.items() if most < math.inf]
        return [
            *("--snakefile", str(self.folder.absolute() / "Snakefile"), "--directory", str(self.folder)),
            *("--cores", str(problem.times.shape[1]), "--keep-going", "--nolock", "--ignore-incomplete"),
            *(
                "--rerun-triggers",
                "input",
                "--drop-metadata",
                "--quiet",
                "rules",
                "progress",
                "host",
                "--scheduler",
                "jaxsched",
            ),
            *(["--resources", *resources] if resources else []),
            *(["--scheduler-jaxsched-storage", f"{storage * unit:.0f}B"] if storage < math.inf else []),
        ]

    def _limits(self) -> dict[str, tuple[np.ndarray, float]]:
        """The `[n]` needs and the limit of each resource, under a name that Snakemake takes."""
        problem, limits = self._problem, {}
        for at, (name, need) in enumerate(problem.needs.items()):
            most = float(np.min(problem.pools[name] if name in problem.pools else problem.capacity[name]))
            scale = 1 / _MEGABYTE if name == MEMORY and need.max() >= _MEGABYTE else _PARTS
            key = "mem_mb" if scale != _PARTS else f"pool_{at}"
            limits[key] = np.minimum(np.ceil(need * scale - 1e-9), np.floor(most * scale)), most * scale
        return limits
