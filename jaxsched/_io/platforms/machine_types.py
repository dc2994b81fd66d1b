"""A table of the machines that can be rented."""

import re

from jaxsched._io.text import quantities, sheet
from jaxsched._io.text.source import FilePath, blamed_on
from jaxsched._io.text.units import amount, seconds_in, split_currency
from jaxsched._io.text.values import TOTAL, whole
from jaxsched._model.byte_sizes import memory_in
from jaxsched._model.errors import InputError

_NAMES = "name", "type", "machine", "machine type", "instance", "instance type", "instance name"
_CORES = "cores", "cpus", "vcpus", "cpu", "vcpu"
_MEMORIES = "memory", "mem", "ram"


def read(path: FilePath) -> list[tuple[str, int, float | None, float | None]]:
    """Rows of a name, cores, bytes of memory and the price of a second. Other columns are left aside."""
    with blamed_on(path):
        if not (table := sheet.load(path).headed_by(_NAMES, _CORES)):
            raise InputError("the table needs a header such as 'name,cores,memory (GB),price (/h)'")
        name, cores = table.column(_NAMES), table.column(_CORES)
        assert name is not None and cores is not None
        counts = table.numbers([cores], required=True)[:, 0].tolist()
        counts = [whole(count, table.place(row, cores), 1) for row, count in enumerate(counts)]
        if not (names := table.texts(name)):
            raise InputError("the table has no machines")
        for row, text in enumerate(names):
            if not text or (row > 1 and counts[row] == sum(counts[:row]) and TOTAL.search(text.lower())):
                raise InputError(f"{table.place(row, name)} names no machine: name it, or delete the row")
        return [*zip(names, counts, _memories(table), _prices(table), strict=True)]


def _column(table: sheet.Table, words: str) -> int | None:
    """The one whose header has one of these words. None of its cells may be empty."""
    found = [
        at for at, cell in enumerate(table.header.cells) if re.match(rf"(?:{words})(?![a-z])", cell.lower())
    ]
    if len(found) > 1:
        raise InputError(f"the columns {' and '.join(map(table.title, found))} may mean the same: keep one")
    for row, text in enumerate(table.texts(found[0]) if found else ()):
        if not text:
            raise InputError(f"{table.place(row, found[0])} is empty")
    return found[0] if found else None


def _memories(table: sheet.Table) -> list[float] | list[None]:
    if (at := _column(table, "|".join(_MEMORIES))) is None:
        return [None] * len(table.rows)
    sizes, has_unit = quantities.sizes(table.cells([at]), sheet.heading(table.header.cells[at])[1], memory_in)
    if not has_unit:
        raise InputError(f"column {table.title(at)} needs a unit, as in 'memory (GB)'")
    for row in (row for row, size in enumerate(sizes) if not size):
        raise InputError(f"{table.place(row, at)} must give the machine's memory")
    return sizes.tolist()


def _prices(table: sheet.Table) -> list[float] | list[None]:
    """Each cell says for what time it is, or else the header does."""
    if (at := _column(table, "price|cost|rent")) is None:
        return [None] * len(table.rows)
    texts, places = table.texts(at), [table.place(row, at) for row in range(len(table.rows))]
    # A currency is only known beside a time, which may be in the header.
    parts = [split_currency(text if re.search(r"/|\sper\s", text) else f"{text}/h") for text in texts]
    if len({currency for _, currency in parts} - {None}) > 1:
        raise InputError(f"column {table.title(at)} has more than one currency")
    if any("/" in text or "per" in text for text in texts):
        for place in (
            place for text, place in zip(texts, places, strict=True) if not re.search("/|per", text)
        ):
            raise InputError(f"{place} must say for what time it is, as other prices do")
        return [amount(text, "price of time", place) for text, place in zip(texts, places, strict=True)]
    per = re.search(r"(?:/|per[ _])\s*(\w+)", table.header.cells[at].lower())
    if not per or not (seconds := seconds_in(per[1])):
        raise InputError(
            f"column {table.title(at)} must say for what time its prices are, as in 'price (/h)'"
        )
    cells = table.cells([at])._replace(texts=[price.removesuffix("/h") for price, _ in parts])
    return (cells.numbers() / seconds).tolist()
