"""The Standard Task Graph set: a count, then a line `id time k predecessors...` for each task."""

import numpy as np

from jaxsched._io.problems.workflow import Numbering, Workflow, equal_speeds
from jaxsched._io.text import sizes
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._io.text.values import number, whole
from jaxsched._model.errors import InputError


def begins(top: list[list[str]]) -> bool:
    """Whether the first lines hold a count, and then a task without predecessors."""
    return len(top) > 1 and len(top[0]) <= 2 and top[1][0] in ("0", "1") and top[1][2:] == ["0"]


def parse(content: bytes) -> Workflow:
    lines = content_lines(as_text(content))
    first_line, header = next(lines, (1, []))
    if len(header) not in (1, 2):
        raise InputError(
            f"line {first_line} must hold the count of tasks, and at most that of processors too"
        )
    stated = whole(header[0], f"the task count on line {first_line}")
    sizes.check_size(stated)
    speeds = equal_speeds(whole(header[1], "the processor count", 1)) if len(header) == 2 else None

    numbering, parents = Numbering(), []
    times: list[float] = []
    for line, cells in lines:
        where = f"line {line}"
        if len(cells) < 3 or whole(cells[2], f"the count of predecessors on {where}") != len(cells) - 3:
            hint = "; is the file truncated?" if times and next(lines, None) is None else ""
            raise InputError(f"{where} must read 'id time k', then k predecessors{hint}")
        if len(times) == stated + 2:
            raise InputError(f"{where}: there are more tasks than the stated {stated} and two dummies")
        numbering.add(str(whole(cells[0], f"the id on {where}")), where)
        times.append(number(cells[1], f"the time on {where}"))
        parents.append((where, cells[3:]))
    if not _is_complete(stated, numbering, times):
        raise InputError(
            f"line {first_line} states {stated} tasks, to which two dummies are added, "
            f"but {len(times)} follow; is the file truncated?"
        )
    edges = [
        (numbering.find(parent.lstrip("0") or "0", where), child, 0.0)
        for child, (where, names) in enumerate(parents)
        for parent in names
    ]
    reading = ["run times from the second number of each line, with no unit"]
    return Workflow(
        times=np.array(times), edges=edges, task_names=numbering.names, speeds=speeds, reading=reading
    )


def _is_complete(stated: int, numbering: Numbering, times: list[float]) -> bool:
    """Files differ in which dummies they have and count. One that has the entry has the exit too."""
    has_entry, has_exit = "0" in numbering.index, times[-1:] == [0]
    return (
        len(times) == stated + 2
        or (len(times) == stated + 1 and has_exit and not has_entry)
        or (len(times) == stated and (has_exit or not has_entry))
    )
