"""The formats that we read, and how to tell them apart."""

import codecs
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from jaxsched._io.problems import (
    attributed,
    dax,
    dot,
    durations,
    etc,
    flow_shops,
    gxl,
    ms_project,
    native,
    networkx_files,
    pegasus_yaml,
    projects,
    saga,
    sheets,
    shops,
    stg,
    tables,
    tgff,
    wfformat,
)
from jaxsched._io.problems.attributed import ParsedGraph
from jaxsched._io.problems.grid import NoTableError
from jaxsched._io.problems.readable import readable
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import decimals, workbook, xml_tree
from jaxsched._io.text.source import as_text, content_lines
from jaxsched._model.errors import InputError


class Sample:
    """What a format is recognised by.

    Attributes:
        head: the text at the file's start.
        named: the format that the suffix names, if any.
    """

    def __init__(self, content: bytes, suffix: str) -> None:
        self.content = content
        self.head = (
            content[: 2**16].removeprefix(codecs.BOM_UTF8).decode("latin-1").replace("\r", "\n").lstrip()
        )
        self.named = next((row.name for row in FORMATS.values() if suffix.lower() in row.suffixes), None)

    def has(self, pattern: str) -> bool:
        """Whether the head matches. A table's cells may hold any text, so never if the suffix names one."""
        return self.named != "csv" and bool(re.search(pattern, self.head))

    @functools.cached_property
    def tag(self) -> str | None:
        """The top element of XML."""
        return xml_tree.top_tag(self.head) if self.has(r"\A<") else None

    @functools.cached_property
    def key(self) -> bytes | None:
        """Of a JSON object, the first key that belongs to one format."""
        if not re.match(r'\{\s*"', self.head):
            return None
        keys = rb'times(?="\s*:\s*\[)|(?:workflow|task_graph)(?="\s*:\s*\{)|nodes(?="\s*:\s*\[\s*\{)'
        found = (match[1] for match in re.finditer(b'"(%s)' % keys, self.content))
        first = next(found, None)
        # SAGA's network has nodes too, and so may the machines of a recorded run.
        return (
            next((key for key in found if key not in (b"nodes", b"times")), first)
            if first == b"nodes"
            else first
        )

    @functools.cached_property
    def numbers(self) -> list[list[str]]:
        """The words of the first lines, if all are numbers and the suffix names no format."""
        top = [words for _, words in itertools.islice(content_lines(self.head), 3)]
        return top if not self.named and all(map(decimals.is_number, itertools.chain(*top))) else []


class Format(NamedTuple):
    """`dump` takes a problem, and serves each of the `suffixes`.

    Attributes:
        kind: "plain" if `parse` makes a workflow of a file's bytes. The others take the user's `Hints` too,
            and for a "graph" it gives a `ParsedGraph`.
    """

    name: str
    suffixes: tuple[str, ...]
    recognise: Callable[[Sample], object]
    parse: Callable[..., Any]
    dump: Callable[..., str] | None = None
    kind: Literal["plain", "numbers", "table", "graph"] = "plain"


def _is_own(file: Sample) -> bool:
    """Without a list `times`, a file that looks like ours goes to our reader, which says what is wrong."""
    return file.key == b"times" or (not file.key and file.has(r"""(?s)\A\{.*(["']times["']|":\s*\[\s*\[)"""))


def _is_durations(file: Sample) -> bool:
    """Names with a number each, and nothing else."""
    start = r'\A(\{\s*"(\\.|[^"\\])*"\s*:|\[\s*\[\s*"(\\.|[^"\\])*"\s*,)\s*-?\d'
    return file.has(start) and not file.has(r'[^\\]"\s*:\s*[\[{"]')


def _is_pegasus(file: Sample) -> bool:
    return not file.named and bool(
        re.search(rb"(?m)^(?:\xef\xbb\xbf)?[\"']?(?:pegasus|jobDependencies)[\"']? *:", file.content)
    )


def _is_table(file: Sample) -> bool:
    """A separator with a number beside it."""
    return (
        not file.named and file.has(r"\A[^<{]") and file.has(r'(?m)[,;\t|] *"?[.,]?\d|^ *"?[\d.]+"? *[,;\t|]')
    )


# The first row that recognises a file has it; if none does, the suffix decides.
_ROWS: tuple[Format, ...] = (
    Format(
        "xlsx",
        (".xlsx", ".xlsm"),
        lambda file: workbook.is_workbook(file.content),
        sheets.parse,
        kind="table",
    ),
    Format("json", (".json",), _is_own, native.parse, readable(native.dump)),
    Format("wfformat", (), lambda file: file.key == b"workflow", wfformat.parse),
    Format("saga", (), lambda file: file.key == b"task_graph", saga.parse),
    Format("node-link", (), lambda file: file.key == b"nodes", networkx_files.parse_node_link, kind="graph"),
    Format("test-durations", (), _is_durations, durations.parse_tests),
    Format("dax", (".dax",), lambda file: file.tag == "adag", dax.parse),
    Format(
        "ms-project",
        (),
        lambda file: file.has(r"(?s)<Project\b.{0,200}microsoft\.com/project"),
        ms_project.parse,
        kind="table",
    ),
    Format("pegasus", (), _is_pegasus, pegasus_yaml.parse),
    Format("gxl", (".gxl",), lambda file: file.tag == "gxl", gxl.parse, kind="graph"),
    Format("graphml", (), lambda file: file.tag == "graphml", networkx_files.parse_graphml, kind="graph"),
    Format(
        "dot",
        (".dot", ".gv"),
        lambda file: dot.begins(file.head, file.named),
        dot.parse,
        readable(dot.dump),
        "graph",
    ),
    Format(
        "gml", (), lambda file: file.has(r"(?m)^[ \t]*+graph\s*+\["), networkx_files.parse_gml, kind="graph"
    ),
    Format(
        "psplib", (".sm", ".mm"), lambda file: file.has("(?m)^PRECEDENCE RELATIONS"), projects.parse_psplib
    ),
    Format("patterson", (".rcp",), lambda file: False, projects.parse_patterson),
    Format("rcpsp-max", (".sch",), lambda file: projects.has_lags(file.head), projects.parse_with_lags),
    Format("flowshop", (), lambda file: flow_shops.is_taillards(file.head), flow_shops.parse_flow_shop),
    Format(
        "permutation-flowshop",
        (),
        lambda file: False,
        functools.partial(flow_shops.parse_flow_shop, same_order=True),
    ),
    Format(
        "openshop", (), lambda file: flow_shops.is_taillards_open_shop(file.head), flow_shops.parse_open_shop
    ),
    Format("stg", (".stg",), lambda file: stg.begins(file.numbers), stg.parse),
    Format("tgff", (".tgff",), lambda file: file.has(r"(?m)^@\w+ +\d+ *\{"), tgff.parse),
    Format("jobshop", (), lambda file: not file.named and shops.is_job_shop(file.head), shops.parse_job_shop),
    Format(
        "fjs", (".fjs",), lambda file: not file.named and shops.is_flexible(file.head), shops.parse_flexible
    ),
    Format(
        "identical",
        (),
        lambda file: durations.is_counted(file.content, file.numbers),
        durations.parse_identical,
    ),
    # Braun's files have names such as u_c_hihi.0.
    Format("etc", (".0",), lambda file: file.numbers, etc.parse, kind="numbers"),
    Format("csv", (".csv", ".tsv"), _is_table, tables.parse, kind="table"),
)
FORMATS: dict[str, Format] = {row.name: row for row in _ROWS}
# These files could pass for one of ours.
_FOREIGN = {
    r"\A(PK\x03\x04|\x1f\x8b)": (
        "this is a compressed file, or a workbook other than .xlsx: unpack or convert it"
    ),
    r"\A\xd0\xcf\x11\xe0": "this is an .xls or .mpp file, or has a password: save it as .xlsx or as XML",
    r"\AERMHDR\t": "this is Primavera's XER: export the project as .xlsx, or as MS Project's XML",
    r"(?s)\A<.{0,200}<project\b.{0,300}view-date": (
        "this is GanttProject's own file: export it as MS Project's XML"
    ),
    r"\A# ninja log": "this is a ninja log: make a table of each output and its duration",
    r"\A\w[^\n|,]*\bElapsed\b.*\n+-+ -+": "this is sacct's table of fixed width: run sacct with -P",
}


def parse(content: bytes, suffix: str, format: str | None, hints: Hints) -> tuple[Workflow, str]:
    """The file's workflow, and the name of its format."""
    if format and format not in FORMATS:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(FORMATS)}")
    file = Sample(content, suffix)
    row = FORMATS[format] if format else _recognise(file)
    hints = dataclasses.replace(hints, names_format=bool(format) or file.named == row.name)
    if hints.sheets and row.name != "xlsx":
        raise InputError("only a workbook has sheets to name")
    if hints.columns and row.kind not in ("table", "graph"):
        raise InputError(f"a file of the format {row.name} has no columns to name")
    try:
        parsed = row.parse(content) if row.kind == "plain" else row.parse(content, hints)
    except NoTableError as error:
        raise error if format or file.named else _unknown(f" (as a table: {error})") from None
    return (attributed.to_workflow(parsed, hints) if row.kind == "graph" else parsed), row.name


def graph_in(content: bytes, suffix: str, hints: Hints) -> ParsedGraph | None:
    """The file's nodes and edges, if it is in a format of graphs."""
    file = Sample(content, suffix)
    row = next((row for row in _ROWS if row.kind == "graph" and row.recognise(file)), None)
    return row.parse(content, Hints(columns={"ignore": hints.columns.get("ignore", [])})) if row else None


def _recognise(file: Sample) -> Format:
    if workbook.is_workbook(file.content):
        return FORMATS["xlsx"]
    for pattern, refusal in _FOREIGN.items():
        if re.search(pattern, file.head):
            raise InputError(refusal)
    # XML may declare an encoding of its own.
    if not file.head.startswith("<"):
        as_text(file.content)
    name = next((row.name for row in _ROWS if row.recognise(file)), None)
    # Many formats are JSON, so that suffix settles nothing.
    if not name and file.named in (None, "json"):
        raise _unknown()
    return FORMATS[name or str(file.named)]


def _unknown(detail: str = "") -> InputError:
    return InputError(
        f"the format is not recognised{detail}; we read {', '.join(FORMATS)}, and --format names one"
    )
