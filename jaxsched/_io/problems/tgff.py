"""TGFF: graphs whose tasks and arcs have a type, and tables that say what each type takes."""

import dataclasses
import re

import numpy as np

from jaxsched._io.problems import roles
from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import sizes
from jaxsched._io.text.source import TRUNCATED, as_text
from jaxsched._io.text.values import counted, number, shown, whole
from jaxsched._model.errors import InputError

_STATEMENTS = {
    "TASK": "TASK name TYPE n",
    "ARC": "ARC name FROM task TO task TYPE n",
    "HARD_DEADLINE": "HARD_DEADLINE name ON task AT time",
    "SOFT_DEADLINE": "SOFT_DEADLINE name ON task AT time",
}
_OF_ARCS = re.compile(r"comm|trans|arc|edge|data|msg|message", re.I)
_Line = tuple[int, list[str]]


@dataclasses.dataclass
class _Block:
    """`@name number { ... }`. In a table, `columns` come from the comment that begins with "type"."""

    name: str
    columns: list[str] = dataclasses.field(default_factory=list)
    lines: list[_Line] = dataclasses.field(default_factory=list)

    def statements(self, *keywords: str) -> list[_Line]:
        """The lines with these keywords, as the values that follow each keyword in them."""
        found = []
        for line, words in self.lines:
            if (keyword := words[0].upper()) in keywords:
                form = _STATEMENTS[keyword].split()
                if len(words) < len(form) or [word.upper() for word in words[: len(form) : 2]] != form[::2]:
                    raise InputError(f"line {line} must read '{_STATEMENTS[keyword]}'")
                found.append((line, words[1::2]))
        return found

    def values(self, column: str) -> dict[int, float]:
        """By type. Of a type's versions the least counts, and one that is not valid is `inf`."""
        found: dict[int, float] = {}
        for line, words in self.lines:
            if len(words) != len(self.columns):
                raise InputError(f"line {line} must hold {', '.join(self.columns)}")
            row = dict(zip(self.columns, words, strict=True))
            kind, value = (
                whole(words[0], f"the type on line {line}"),
                number(row[column], f"{column} on line {line}"),
            )
            found[kind] = min(found.get(kind, np.inf), np.inf if row.get("valid") == "0" else value)
        return found

    @property
    def measures(self) -> list[str]:
        return [column for column in self.columns[1:] if column not in ("version", "valid")]


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb"(?i)\n[ \t]*+TASK\s", content)
    blocks = _blocks(as_text(content))
    graphs = [block for block in blocks if any(words[0].upper() == "TASK" for _, words in block.lines)]
    tables = [block for block in blocks if block.measures and not any(block is graph for graph in graphs)]
    of_arcs = next((table for table in tables if _OF_ARCS.search(table.name)), None)
    processors = _processors([table for table in tables if not _OF_ARCS.search(table.name)])
    names = [words[0] for graph in graphs for _, words in graph.statements("TASK")]
    sizes.check_size(len(names), len(processors))
    data = of_arcs and of_arcs.values(of_arcs.measures[0])

    numbering, times, edges, due = Numbering(), [], [], np.full(len(names), np.inf)
    repeats = len(graphs) > 1 and len({*names}) < len(names)
    for at, graph in enumerate(graphs):
        prefix = f"{at}/" * repeats
        for line, (name, word, *_) in graph.statements("TASK"):
            numbering.add(prefix + name, f"line {line}")
            kind = whole(word, f"the type on line {line}")
            if not any(kind in table for table in processors.values()):
                raise InputError(f"line {line}: no table gives a time for type {kind}")
            times.append([table.get(kind, np.inf) for table in processors.values()])
        for line, (_, parent, child, word, *_) in graph.statements("ARC"):
            kind = whole(word, f"the type on line {line}")
            if of_arcs and kind not in (data or ()):
                raise InputError(f"line {line}: the table {of_arcs.name} has no type {kind}")
            ends = (numbering.find(prefix + end, f"line {line}") for end in (parent, child))
            edges.append((*ends, data[kind] if data else kind))
        for line, (_, name, time, *_) in graph.statements("HARD_DEADLINE", "SOFT_DEADLINE"):
            task = numbering.find(prefix + name, f"line {line}")
            due[task] = min(due[task], number(time, f"the deadline on line {line}"))
    source = f"the table {shown(of_arcs.name)}" if of_arcs else "each arc's TYPE"
    return Workflow(
        times=np.array(times),
        edges=edges,
        task_names=numbering.names,
        arguments={"processor_names": list(processors), "due": due},
        reading=[
            f"run times by each task's TYPE on {counted(len(processors), 'processor')}, with no unit",
            f"data from {source}",
        ],
        assumptions=[f"each of the {len(graphs)} graphs runs once, whatever its period"] * (len(graphs) > 1)
        + ["a task's HOST is a label, and does not tie it to a processor"]
        * bool(re.search(rb"(?i)\bTYPE\s+\d+\s+HOST\b", content)),
    )


def _blocks(text: str) -> list[_Block]:
    blocks, is_open, line = [], False, 0
    for line, raw in enumerate(text.split("\n"), 1):
        code, _, comment = raw.strip().partition("#")
        if code.startswith("@") and "{" in code:
            blocks.append(_Block("_".join(code[1:].partition("{")[0].split())))
            is_open = "}" not in code
        elif code.startswith("}"):
            is_open = False
        elif is_open and code:
            blocks[-1].lines.append((line, code.split()))
        elif is_open and not blocks[-1].columns and comment.lower().split()[:1] == ["type"]:
            # The numbers before this comment describe the table as a whole.
            blocks[-1].columns = comment.lower().split()
            blocks[-1].lines = [each for each in blocks[-1].lines if each[1][0][0].isalpha()]
    if is_open:
        raise InputError(f"line {line}: {TRUNCATED}")
    for block in blocks:
        if (
            not block.columns
            and _OF_ARCS.search(block.name)
            and {len(words) for _, words in block.lines} == {2}
        ):
            block.columns = ["type", "quantity"]
    return blocks


def _processors(tables: list[_Block]) -> dict[str, dict[int, float]]:
    """Each processor's times by type: a table each, or the columns of one table."""
    numbering = Numbering(noun="processor")
    found: list[dict[int, float]] = []
    for table in tables:
        timed = sorted(
            (roles.of(column).rank, at)
            for at, column in enumerate(table.measures)
            if roles.of(column).role == "time"
        )
        if timed and (len(timed) == 1 or timed[0][0] < timed[1][0]):
            columns = {table.name: table.measures[timed[0][1]]}
        elif len(table.measures) == 1:
            columns = {table.name: table.measures[0]}
        elif len(tables) == 1 and all(
            re.search(r"\d", column) or not roles.of(column).role for column in table.measures
        ):
            columns = {column: column for column in table.measures}
        else:
            raise InputError(
                f"no column of the table {table.name} is clearly the run time: name one exec_time"
            )
        sizes.check_size(processors=len(found) + len(columns))
        for name, column in columns.items():
            numbering.add(name, f"the table {table.name}")
            found.append(table.values(column))
    if not found:
        raise InputError(
            "there are no run times: they need a table under a comment such as '# type version exec_time'"
        )
    return dict(zip(numbering.names, found, strict=True))
