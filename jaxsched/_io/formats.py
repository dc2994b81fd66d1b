"""The formats of problem files, and how to tell them apart."""

import codecs
import itertools
import re
from collections.abc import Callable

from jaxsched._io.problems import dax, dot, etc, gxl, native, saga, stg, tables, wfformat
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import decimals
from jaxsched._io.text.source import content_lines
from jaxsched._model.errors import InputError

_PARSERS: dict[str, Callable[[bytes], Workflow]] = {
    "json": native.parse,
    "wfformat": wfformat.parse,
    "saga": saga.parse,
    "dax": dax.parse,
    "gxl": gxl.parse,
    "dot": dot.parse,
    "stg": stg.parse,
    "csv": tables.parse,
}
FORMATS = (*_PARSERS, "etc")
_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", ".dot": "dot", ".gv": "dot", ".stg": "stg", ".json": "json"}


def parse(content: bytes, format: str, processors: int | None) -> Workflow:
    if format not in FORMATS:
        raise InputError(f"there is no format {format!r}; the formats are {', '.join(FORMATS)}")
    return etc.parse(content, processors) if format == "etc" else _PARSERS[format](content)


def recognise(content: bytes, suffix: str) -> str:
    """Goes by the content, and by the suffix where the content could be of two formats."""
    head = content[: 2**16].removeprefix(codecs.BOM_UTF8).decode("latin-1").replace("\r", "\n").lstrip()
    by_suffix = _BY_SUFFIX.get(suffix.lower())
    if head.startswith(("PK\x03\x04", "\x1f\x8b", "\xd0\xcf\x11\xe0")):
        raise InputError("this is a workbook or a compressed file: save it as CSV, or unpack it")
    if re.match(r'\{\s*("|\}|$)', head):
        key = re.search(rb'"(?:(times)"\s*:\s*\[|(workflow)"\s*:\s*\{|(task_graph)"\s*:\s*\{)', content)
        return ("json", "wfformat", "saga")[(key.lastindex or 1) - 1] if key else "json"
    if by_suffix != "csv" and head.startswith("<"):
        return "gxl" if re.search(r"<(\w+:)?gxl\b", head, re.I) else "dax"
    if re.match(r"(?is)(?:\s++|(?://|#)[^\n]*+|/\*.*?\*/)*+(?:strict\s+)?(?:di)?graph\b[^{\n]*+\s*\{", head):
        return "dot"
    if by_suffix:
        return by_suffix
    top = [words for _, words in itertools.islice(content_lines(head), 3)]
    if top and all(decimals.is_number(word) for words in top for word in words):
        entry = top[1] if len(top) > 1 else []
        return "stg" if len(top[0]) <= 2 and entry[:1] in (["0"], ["1"]) and entry[2:] == ["0"] else "etc"
    if re.search(r"[,;\t|]", head):
        return "csv"
    raise InputError(f"the format is not recognised; name it with --format: {', '.join(FORMATS)}")
