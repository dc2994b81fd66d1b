"""The formats of problem files, and how to tell them apart."""

import codecs
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from jaxsched._io.problems import dax, dot, etc, gxl, native, saga, stg, tables, wfformat
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import decimals
from jaxsched._io.text.source import content_lines
from jaxsched._model.errors import InputError


class Sample:
    """What a format is recognised by.

    Attributes:
        head: the text at the file's start.
        named: the format that the suffix names, if any.
        key: of a JSON object, the first key that belongs to one format.
        numbers: the words of the first lines, if all are numbers.
    """

    def __init__(self, content: bytes, suffix: str) -> None:
        head = content[: 2**16].removeprefix(codecs.BOM_UTF8).decode("latin-1").replace("\r", "\n").lstrip()
        self.head, self.key = head, None
        self.named = next((row.name for row in FORMATS.values() if suffix.lower() in row.suffixes), None)
        self.xml = self.named != "csv" and head.startswith("<")
        if re.match(r'\{\s*("|\}|$)', head):
            key = re.search(rb'"(times(?="\s*:\s*\[)|(?:workflow|task_graph)(?="\s*:\s*\{))', content)
            self.key = key[1] if key else b"times"
        top = [words for _, words in itertools.islice(content_lines(head), 3)]
        self.numbers = top if not self.named and all(map(decimals.is_number, itertools.chain(*top))) else []


class Format(NamedTuple):
    """`parse` takes a file's bytes. `dump` takes a problem, and serves each of the `suffixes`.

    Attributes:
        guided: whether `parse` takes the user's `Hints` too.
    """

    name: str
    suffixes: tuple[str, ...]
    recognise: Callable[[Sample], object]
    parse: Callable[..., Workflow]
    dump: Callable[..., str] | None = None
    guided: bool = False


# The first row that recognises a file has it; if none does, the suffix decides.
_ROWS: tuple[Format, ...] = (
    Format("json", (".json",), lambda file: file.key == b"times", native.parse, native.dump),
    Format("wfformat", (), lambda file: file.key == b"workflow", wfformat.parse),
    Format("saga", (), lambda file: file.key == b"task_graph", saga.parse),
    Format("gxl", (), lambda file: file.xml and re.search(r"(?i)<(\w+:)?gxl\b", file.head), gxl.parse),
    Format("dax", (), lambda file: file.xml, dax.parse),
    Format("dot", (".dot", ".gv"), lambda file: dot.HEADER.match(file.head), dot.parse, dot.dump),
    Format("stg", (".stg",), lambda file: stg.begins(file.numbers), stg.parse),
    Format("etc", (), lambda file: file.numbers, etc.parse, guided=True),
    Format(
        "csv",
        (".csv", ".tsv"),
        lambda file: not file.named and {*",;\t|"} & {*file.head},
        tables.parse,
        guided=True,
    ),
)
FORMATS: dict[str, Format] = {row.name: row for row in _ROWS}


def parse(content: bytes, format: str, hints: Hints) -> Workflow:
    if format not in FORMATS:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(FORMATS)}")
    if hints.columns and format != "csv":
        raise InputError(f"a file of the format {format} has no columns to name")
    row = FORMATS[format]
    return row.parse(content, hints) if row.guided else row.parse(content)


def recognise(content: bytes, suffix: str) -> str:
    file = Sample(content, suffix)
    if file.head.startswith(("PK\x03\x04", "\x1f\x8b", "\xd0\xcf\x11\xe0")):
        raise InputError("this is a workbook or a compressed file: save it as CSV, or unpack it")
    if name := next((row.name for row in _ROWS if row.recognise(file)), file.named):
        return name
    raise InputError(f"the format is not recognised; name it with --format: {', '.join(FORMATS)}")
