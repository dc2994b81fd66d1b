"""Job shops and flexible job shops: the counts of jobs and machines, then a line for each job."""

import itertools
from collections.abc import Iterable

import numpy as np

from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import decimals, sizes
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._io.text.values import counted, number, whole
from jaxsched._model.errors import InputError

_Line = tuple[int, list[str]]
# The machines that can do an operation, each with its time, as written.
_Choices = list[tuple[str, str]]


def _numbers(text: str) -> Iterable[_Line]:
    """The lines of numbers. Titles stand above them, and Taillard's layout has two headings between."""
    lines = content_lines(text)
    body = itertools.dropwhile(lambda line: not all(map(decimals.is_number, line[1])), lines)
    return (line for line in body if " ".join(line[1]).lower().strip("+-= ") not in ("times", "machines", ""))


def _top(head: str) -> tuple[int, int, list[list[str]]]:
    """The counts of jobs and machines and the rows under them, or zeros if a file does not begin so."""
    rows = [words for _, words in _numbers(head)]
    if (
        len(rows) < 2
        or len(rows[0]) < 2
        or not all(word.isdecimal() and len(word) < 9 for word in rows[0][:2])
    ):
        return 0, 0, []
    if len({*map(len, rows)}) == 1 and "machines" not in head.lower():
        return 0, 0, []  # Lines of one width are a matrix.
    return int(rows[0][0]), int(rows[0][1]), rows[1:]


def _are_machines(words: list[str], count: int) -> bool:
    return all(word.isdecimal() and len(word) < 9 and int(word) <= count for word in words)


def _is_taillards(jobs: int, machines: int, rows: list[list[str]]) -> bool:
    """A matrix of times, then one of the machines in each job's order."""
    return (
        0 < jobs < len(rows)
        and len(rows[0]) == len({*rows[jobs]}) == machines
        and _are_machines(rows[jobs], machines)
    )


def is_job_shop(head: str) -> bool:
    jobs, machines, rows = _top(head)
    if machines < 2:
        return False
    # The last row may be cut off.
    whole_rows = rows[:-1] if len(rows) > 1 and len(rows[-1]) < 2 * machines else rows
    in_pairs = all(len(row) == 2 * machines and _are_machines(row[::2], machines) for row in whole_rows)
    if in_pairs and all(map(_operations, rows)):
        in_pairs = all(len({*row[::2]}) == machines for row in rows)
    # One line of twice as many numbers as machines may be the matrix of two tasks.
    return (in_pairs and (jobs, len(rows)) != (2, 1)) or _is_taillards(jobs, machines, rows)


def is_flexible(head: str) -> bool:
    _, machines, rows = _top(head)
    if all(len(row) == machines for row in rows):
        return False
    return _operations(rows[0]) is not None


def may_be_flexible(rows: Iterable[list[str]], machines: int) -> bool:
    """Whether each row of a matrix would also do as a flexible job."""
    routes = map(_operations, rows)
    return all(
        route and _are_machines([machine for step in route for machine, _ in step], machines)
        for route in routes
    )


def parse_job_shop(content: bytes) -> Workflow:
    jobs, machines, lines = _read(content)
    if _is_taillards(jobs, machines, [words for _, words in lines]):
        _check_count(lines, 2 * jobs)
        lines = [
            (line, [word for pair in itertools.zip_longest(order, times, fillvalue="") for word in pair])
            for (line, times), (_, order) in zip(lines[:jobs], lines[jobs:], strict=True)
        ]
    _check_count(lines, jobs)
    for line, words in lines:
        if len(words) % 2 or len(words) < len(lines[0][1]):
            raise _malformed(line, lines, "pairs of a machine and a time, as many as the first job has")
    routes = [[[pair] for pair in zip(words[::2], words[1::2], strict=True)] for _, words in lines]
    return _workflow(routes, lines, machines, "a job shop")


def parse_flexible(content: bytes) -> Workflow:
    jobs, machines, lines = _read(content)
    _check_count(lines, jobs)
    routes = []
    for line, words in lines:
        if (route := _operations(words)) is None:
            raise _malformed(line, lines, "a count of operations, and for each a count of choices and those")
        routes.append(route)
    return _workflow(routes, lines, machines, "a flexible job shop")


def _read(content: bytes) -> tuple[int, int, list[_Line]]:
    lines = iter(_numbers(as_text(content)))
    line, counts = next(lines, (1, []))
    if len(counts) < 2:
        raise InputError(f"line {line} must hold the counts of jobs and machines")
    jobs, machines = (whole(word, f"a count on line {line}", 1) for word in counts[:2])
    sizes.check_size(jobs, machines)
    return jobs, machines, list(itertools.islice(lines, 2 * jobs + 1))


def _check_count(lines: list[_Line], count: int) -> None:
    if len(lines) < count:
        raise InputError(
            f"{counted(count, 'line')} must follow the counts, but {len(lines):,} do; is the file truncated?"
        )
    if len(lines) > count:
        raise InputError(f"line {lines[count][0]} follows the last job: a file must hold one problem")


def _malformed(line: int, lines: list[_Line], wanted: str) -> InputError:
    return InputError(f"line {line} must hold {wanted}" + "; is the file truncated?" * (line == lines[-1][0]))


def _operations(words: list[str]) -> list[_Choices] | None:
    """The operations of a flexible job, if its counts account for just these words."""

    def count(at: int) -> int:
        return int(words[at]) if at < len(words) and words[at].isdecimal() and len(words[at]) < 9 else 0

    route, at = [], 1
    while choices := count(at):
        pairs = words[at + 1 : at + 1 + 2 * choices]
        route.append(list(zip(pairs[::2], pairs[1::2], strict=False)))
        at += 1 + 2 * choices
    return route if route and len(route) == count(0) and at == len(words) else None


def _workflow(routes: list[list[_Choices]], lines: list[_Line], machines: int, kind: str) -> Workflow:
    sizes.check_size(sum(map(len, routes)), machines)
    # Machines count from 1, unless there is a machine 0.
    first = (
        0 if any(not machine.strip("0") for route in routes for step in route for machine, _ in step) else 1
    )
    times = np.full((sum(map(len, routes)), machines), np.inf)
    names: list[str] = []
    edges = []
    for job, (route, (line, _)) in enumerate(zip(routes, lines, strict=True), 1):
        for step, choices in enumerate(route, 1):
            for word, time in choices:
                if (machine := whole(word, f"a machine on line {line}") - first) >= machines:
                    raise InputError(
                        f"line {line} names machine {word}, but they are {first} to {machines + first - 1}"
                    )
                times[len(names), machine] = min(
                    times[len(names), machine], number(time, f"a time on line {line}")
                )
            edges += [(len(names) - 1, len(names), 0.0)] * (step > 1)
            names.append(f"{job}/{step}")
    return Workflow(
        times=times,
        edges=edges,
        task_names=names,
        arguments={"processor_names": [f"M{first + at}" for at in range(machines)]},
        expects_edges=False,
        reading=[f"{kind} of {counted(len(routes), 'job')}: a task is a job/operation; times have no unit"],
    )
