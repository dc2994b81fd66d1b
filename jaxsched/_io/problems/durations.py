"""Independent tasks with one time each: lists for identical machines, and pytest-split's durations."""

import itertools
from collections.abc import Iterable

import numpy as np

from jaxsched._io.problems.workflow import Numbering, Workflow, equal_speeds
from jaxsched._io.text import decimals, json_text, sizes
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._io.text.values import counted, identifier, number, shown
from jaxsched._model.errors import InputError


def _words(text: str) -> list[tuple[int, str]]:
    """Each word with its line, but no more than show that there are too many."""
    words: Iterable[tuple[int, str]] = ((line, word) for line, words in content_lines(text) for word in words)
    return list(itertools.islice(words, sizes.TASKS + 3))


def _counts(words: list[str]) -> tuple[int, int | None]:
    """How many of the first words are counts, and the count of machines if that is one."""
    first, second = (int(word) if word.isdecimal() and len(word) < 9 else 0 for word in [*words, "", ""][:2])
    if first and second and len(words) - 2 in (first, second):
        return 2, first if second == len(words) - 2 else second
    return int(first == len(words) - 1 > 1), None


def is_counted(content: bytes, top: list[list[str]]) -> bool:
    """Whether numbers begin with a count that says how many follow. A matrix has rows of one width."""
    if not top or len(top[0]) > 2 or all(len(words) == 2 for words in top):
        return False
    words = [word for _, word in _words(content.decode("utf-8-sig", "replace").replace("\r", "\n"))]
    skipped, machines = _counts(words)
    # A line "n 1" is also the header of a matrix, which says the same.
    return skipped >= len(top[0]) and not (len(top[0]) == 2 and machines == 1)


def parse_identical(content: bytes) -> Workflow:
    """The counts of machines and of tasks, in either order, and then the times. Counts may be missing."""
    words = _words(as_text(content))
    skipped, machines = _counts([word for _, word in words])
    if skipped == 1 and len({line for line, _ in words}) == len(words):
        raise InputError(
            f"the {words[0][1]} on line {words[0][0]} may count the tasks, or be a time: begin the file with "
            "the counts of machines and of tasks"
        )
    del words[:skipped]
    sizes.check_size(len(words))
    counts = [
        "no counts",
        "the count of tasks",
        f"the counts of tasks and of {counted(machines or 0, 'machine')}",
    ]
    return Workflow(
        times=decimals.parse_all([word for _, word in words], lambda at: f"the time on line {words[at][0]}"),
        speeds=equal_speeds(machines) if machines else None,
        expects_edges=False,
        reading=[f"one run time a task, with no unit, after {counts[skipped]}"],
    )


def parse_tests(content: bytes) -> Workflow:
    """An object from each test's name to its seconds; older versions wrote a list of pairs."""
    sizes.check_marks(rb'"\s*+[:,]\s*+\d', content)
    text = as_text(content)
    if text.lstrip().startswith("["):
        pairs = json_text.parse_any(text)
        for pair in (pair for pair in pairs if not isinstance(pair, list) or len(pair) != 2):
            raise InputError(f"{shown(pair)} must be a pair of a test and its seconds")
    else:
        pairs = json_text.parse(text).items()
    return Workflow(
        times=np.array([number(seconds, f"the duration of {shown(name)}") for name, seconds in pairs]),
        task_names=Numbering(identifier(name, "the name of a test") for name, _ in pairs).names,
        counts_bytes=True,
        expects_edges=False,
        reading=["a run time for each name, in seconds"],
    )
