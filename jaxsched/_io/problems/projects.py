"""Projects with resources, in the layouts of PSPLIB, Patterson and ProGen/max. `psplib` parses them."""

import os
import re
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import psplib

from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._model.errors import InputError


def parse_psplib(content: bytes) -> Workflow:
    text = as_text(content)
    project = _parsed(psplib.parse_psplib, text, "PSPLIB")
    # A file that is cut inside its last capacity would still parse.
    if not text.rstrip().endswith("*"):
        raise InputError("there is no line of stars after the capacities. Is the file truncated?")
    return _workflow(project)


def parse_patterson(content: bytes) -> Workflow:
    text = "\n".join(" ".join(words) for _, words in content_lines(as_text(content)))
    project = _parsed(psplib.parse_patterson, text, "Patterson")
    resources = len(project.resources)
    read = 2 + resources + sum(2 + resources + len(job.successors) for job in project.activities)
    if extra := len(text.split()) - read:
        raise InputError(f"the counts in the first line leave {extra} numbers unread")
    return _workflow(project)


def has_lags(head: str) -> bool:
    """A line of four counts, and then one with successors and their lags in brackets."""
    return bool(re.match(r"(\d+[ \t]+){3}\d+\s+(\d+[ \t]+){4,}\[-?\d+\]", head))


def parse_with_lags(content: bytes) -> Workflow:
    lines = [words for _, words in content_lines(as_text(content))]
    project = _parsed(psplib.parse_rcpsp_max, "\n".join(map(" ".join, lines)), "ProGen/max")
    rows = lines[1 : 1 + len(project.activities)]
    if len(lines) > 2 * len(rows) + 2 or any(
        row[1] != "1" or len(row) != 3 + 2 * int(row[2]) for row in rows
    ):
        raise InputError(
            "each job must have one mode and a lag for each successor, and the capacities must come last"
        )
    return _workflow(project, first=0)


def _parsed(parse: Callable[[str], Any], text: str, layout: str) -> Any:
    """The package reads only from a path."""
    with tempfile.TemporaryDirectory() as folder:
        with open(path := os.path.join(folder, "project"), "w", encoding="ascii", errors="replace") as file:
            file.write(text)
        try:
            return parse(path)
        except (ValueError, IndexError, StopIteration, RuntimeError) as error:
            cause = f": {str(error)[:80]}" if isinstance(error, ValueError) else ". Is the file truncated?"
            raise InputError(f"this is not a whole project in {layout}'s layout{cause}") from None


def _workflow(project: Any, first: int = 1) -> Workflow:
    """One processor of which no job holds a core, and a pool or a stock for each resource."""
    jobs = project.activities
    names: list[str] = []
    for resource in project.resources:
        letter = "R" if resource.renewable else "N"
        names.append(f"{letter}{1 + sum(name[0] == letter for name in names)}")
    if any(not job.modes or any(len(mode.demands) != len(names) for mode in job.modes) for job in jobs):
        raise InputError(f"each job must have a duration and a need of each of the {len(names)} resources")
    has = {name: one.capacity for name, one in zip(names, project.resources, strict=True)}
    arguments = {
        "cores": 0,
        "needs": {name: [job.modes[0].demands[at] for job in jobs] for at, name in enumerate(names)},
        "pools": {name: amount for name, amount in has.items() if name[0] == "R"},
        "stocks": {name: amount for name, amount in has.items() if name[0] == "N"},
        "modes": [
            (task, mode.duration, dict(zip(names, mode.demands, strict=True)))
            for task, job in enumerate(jobs)
            for mode in job.modes[1:]
        ],
        "lags": [
            (parent, child, "SS", delay)
            for parent, job in enumerate(jobs)
            for child, delay in zip(job.successors, job.delays or (), strict=False)
        ],
    }
    return Workflow(
        times=np.array([[job.modes[0].duration] for job in jobs], float),
        edges=[
            (parent, child, 0)
            for parent, job in enumerate(jobs)
            if not job.delays
            for child in job.successors
        ],
        task_names=[str(number) for number in range(first, len(jobs) + first)],
        arguments=arguments,
        expects_edges=not arguments["lags"],
        reading=["a project without machines: each resource is a pool or a stock, and no job holds a core"],
    )
