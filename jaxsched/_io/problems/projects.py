"""Projects with limited resources, in PSPLIB's `.sm` and Patterson's `.rcp`. The `psplib` package parses."""

import os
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


def _workflow(project: Any) -> Workflow:
    """One processor of which no job holds a core, and a pool for each resource."""
    jobs, names = project.activities, [f"R{number}" for number in range(1, len(project.resources) + 1)]
    if any(len(job.modes) != 1 for job in jobs) or not all(one.renewable for one in project.resources):
        raise InputError("jobs with several modes, and resources that are used up, are beyond our model")
    if any(len(job.modes[0].demands) != len(names) for job in jobs):
        raise InputError(f"each job must have a duration and a need of each of the {len(names)} resources")
    needs = {name: [job.modes[0].demands[at] for job in jobs] for at, name in enumerate(names)}
    pools = {name: one.capacity for name, one in zip(names, project.resources, strict=True)}
    return Workflow(
        times=np.array([[job.modes[0].duration] for job in jobs], float),
        edges=[(parent, child, 0) for parent, job in enumerate(jobs) for child in job.successors],
        task_names=[str(number) for number in range(1, len(jobs) + 1)],
        arguments={"cores": 0, "needs": needs, "pools": pools},
        reading=["a project without machines: each resource is a pool, and no job holds a core"],
    )
