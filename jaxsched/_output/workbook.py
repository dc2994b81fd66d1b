"""A plan as an Excel workbook, which `read_schedule` takes back."""

import datetime
import io
import re
from typing import Any

from jaxsched._io.schedules import write
from jaxsched._model.display import plan_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule
from jaxsched._objectives.wording import answer_of

# People read these first.
_FIRST = "name", "title", "machine", "start_date", "finish_date", "start", "finish"
_WIDEST = 48


def dump(problem: Problem, result: Schedule | Result) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    rows, book = write.table_of(problem, result), openpyxl.Workbook(write_only=True)
    keys = [*(key for key in _FIRST if key in rows[0]), *(key for key in rows[0] if key not in _FIRST)]
    plan, summary = book.create_sheet("Plan"), book.create_sheet("Summary")

    def cell(value: Any, key: str = "", is_bold: bool = False) -> Any:
        if key.endswith("_date"):
            return (datetime.date if len(value) == 10 else datetime.datetime).fromisoformat(value)
        if not isinstance(value, str):
            return value
        # XML can hold no control characters, and a text that begins with = would be a formula.
        text = WriteOnlyCell(
            plan, re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", lambda one: ascii(one[0])[1:-1], value)
        )
        text.data_type, text.font = "s", Font(bold=is_bold)
        return text

    for at, key in enumerate(keys, 1):
        longest = max(len(key), *(len(own) for row in rows[:1000] if isinstance(own := row.get(key), str)), 8)
        plan.column_dimensions[get_column_letter(at)].width = min(longest + 3, _WIDEST)
    plan.freeze_panes = "B2"
    plan.append([cell(key, is_bold=True) for key in keys])
    for row in rows:
        plan.append([cell(row.get(key), key) for key in keys])
    summary.append([cell(answer_of(problem, plan_of(problem, result), result))])
    if scale := problem.timescale:
        summary.append([cell(f"The columns start and finish count {scale.unit} from the plan's beginning.")])
    book.save(content := io.BytesIO())
    return content.getvalue()
