"""ETC matrices: the times of independent tasks, task by task, with or without a line that gives the shape."""

import itertools
import re

import numpy as np

from jaxsched._io.problems import shops
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._io.text.values import counted, whole
from jaxsched._model.errors import InputError

_BRAUN_SHAPE = (512, 16)
_AS_LIST = "if each number is a task, say --format identical"


def parse(content: bytes, hints: Hints) -> Workflow:
    """The processor count gives the shape of a file that has one number a line and no header."""
    text = as_text(content)
    top = [words for _, words in itertools.islice(content_lines(text), 2)]
    if not top:
        raise InputError("there are no run times, only comments")
    stated = None
    if len(top[0]) in (2, 3) and all(word.isdecimal() for word in top[0]):
        stated = whole(top[0][0], "the task count"), whole(top[0][1], "the machine count")
        if len(top[-1]) != len(top[0]):
            sizes.check_size(*stated)
    if content.count(b"\n") > sizes.CELLS + 100:
        raise InputError(f"there are more run times than the limit of {sizes.CELLS:,}")

    cells = re.sub(r"#.*", "", text).split()
    # Above rows of its own width, a line is a header only if its numbers fit.
    if stated and len(top[-1]) == len(top[0]):
        rows = len(cells) // len(top[0]) - 1
        if stated[1] == len(top[0]) == 2 and stated[0] > rows > 0:
            raise InputError(
                f"the first line may be a task, or promise {stated[0]:,} tasks where {rows:,} follow; is the "
                f"file truncated? If not, put the line '{rows + 1} 2' before it"
            )
        stated = stated if stated == (rows, len(top[0])) else None
    skipped = len(top[0]) if stated else 0
    del cells[:skipped]

    def place(index: int) -> str:
        lines = (line for line, words in content_lines(text) for _ in words)
        return f"the time on line {next(itertools.islice(lines, skipped + index, None))}"

    assumptions = []
    if stated:
        shape = stated
        lines = (words for _, words in itertools.islice(content_lines(text), 1, None))
        if not hints.names_format and shops.may_be_flexible(lines, shape[1]):
            raise InputError(
                "this may be a matrix of times or a flexible job shop: say --format etc or --format fjs"
            )
    elif len(top[0]) > 1:
        shape = _shape_of_rows(text, len(top[0]))
    elif hints.processors:
        shape = -(-len(cells) // hints.processors), hints.processors
        # The published matrices have 512 tasks, or twice as many, and so on.
        is_published = shape[0] >= _BRAUN_SHAPE[0] and shape[0].bit_count() == 1
        if hints.processors > 1 and not hints.names_format and not is_published:
            raise InputError(f"if each {hints.processors} numbers are one task, say --format etc; {_AS_LIST}")
    elif len(cells) == np.prod(_BRAUN_SHAPE):
        shape = _BRAUN_SHAPE
        assumptions.append("8,192 times without a header are 512 tasks on 16 machines, as Braun's are")
    else:
        raise InputError(
            f"there are {len(cells):,} run times and no header: give the processor count (--processors), "
            f"or add a first line with the counts of tasks and machines; {_AS_LIST}"
        )
    sizes.check_size(*shape)
    if len(cells) != shape[0] * shape[1]:
        hint = (
            f"; {_AS_LIST}" if not stated else "; is the file truncated?" * (len(cells) < shape[0] * shape[1])
        )
        hint += "; if it is a project, say --format patterson" * bool(stated and len(top[-1]) == stated[1])
        raise InputError(
            f"{shape[0]:,} tasks on {shape[1]:,} machines need {shape[0] * shape[1]:,} run times, "
            f"but there are {len(cells):,}{hint}"
        )
    times = decimals.parse_all(cells, place).reshape(shape)
    reading = [f"a matrix of run times, task by task, on {counted(shape[1], 'processor')}, with no unit"]
    return Workflow(times=times, expects_edges=False, reading=reading, assumptions=assumptions)


def _shape_of_rows(text: str, width: int) -> tuple[int, int]:
    rows = 0
    for line, words in content_lines(text):
        if len(words) != width:
            raise InputError(f"line {line} has {len(words)} run times, but the first has {width}")
        rows += 1
    return rows, width
