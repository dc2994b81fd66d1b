"""The sheets of an Excel workbook, as rows of the texts that a CSV file would hold."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from jaxsched._io.text import sizes
from jaxsched._io.text.sheet import TOP_ROWS, Row, Sheet
from jaxsched._model.errors import InputError

# A cell takes some 30 bytes of XML, and far more time and memory than in CSV.
_MOST_CELLS = sizes.FILE_BYTES // 32


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in content


def parse(content: bytes) -> dict[str, Sheet]:
    """The sheets that hold anything, by name."""
    import openpyxl

    try:
        _check_packed(zipfile.ZipFile(io.BytesIO(content)))
        with warnings.catch_warnings():
            # They are about styles and validations, which we do not read.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {sheet.title: Sheet(list(_rows(sheet)), ".") for sheet in book.worksheets}
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"this is no whole .xlsx workbook ({str(error)[:80]})") from None
    if not any(sheet.rows for sheet in sheets.values()):
        raise InputError("the workbook is empty")
    return {name: sheet for name, sheet in sheets.items() if sheet.rows}


def _check_packed(archive: zipfile.ZipFile) -> None:
    """`zipfile` never unpacks more than a part says that it holds."""
    if sum(part.file_size for part in archive.infolist()) > sizes.FILE_BYTES:
        raise InputError(f"unpacked, the workbook is larger than the limit of {sizes.FILE_BYTES:,} bytes")
    for part in (part for part in archive.infolist() if part.filename.endswith(".xml")):
        text = archive.read(part)
        if b"<!ENTITY" in text:
            raise InputError("XML entities are not allowed")
        sizes.check_marks(rb"</(?:v|is)></c>(?:<c [^<>]*/>)*</row>", text, spare=TOP_ROWS)
        if cell := re.search(
            rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>|/>)(?:<v ?/>|<v></v>)?</c>', text
        ):
            raise InputError(
                f"the formula in cell {cell[1].decode()} has no value yet: open the workbook, and save it"
            )


def _rows(sheet: Any) -> Iterator[Row]:
    # Some programs state a wrong size, by which rows would be lost.
    sheet.reset_dimensions()
    count = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        if (count := count + len(cells) + 1) > _MOST_CELLS:
            raise InputError(f"a sheet has more cells than the limit of {_MOST_CELLS:,}")
        raw = [_text(cell) for cell in cells]
        if any(map(str.strip, raw)):
            indents = [cell.alignment.indent if text else 0 for cell, text in zip(cells, raw, strict=True)]
            written = "\t".join("  " * int(indent) + text for indent, text in zip(indents, raw, strict=True))
            yield Row.of(line, raw, written)


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if type(value) in (int, float):
        return f"{value * 100:.15g}%" if "%" in cell.number_format else f"{value:.15g}"
    return "" if value is None else str(value)
