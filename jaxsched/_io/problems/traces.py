"""The tables that Nextflow and Slurm leave behind, as lists of tasks."""

import collections
import dataclasses
import re

import numpy as np

from jaxsched._io.problems import layout, task_list
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import decimals
from jaxsched._io.text.sheet import Row, Table
from jaxsched._io.text.values import counted
from jaxsched._model.errors import InputError

# Of Nextflow's fields, the first that is there counts. `duration` includes the wait in the queue.
_FIELDS = {
    "task": ("name", "task_id", "hash", "process"),
    "time": ("realtime", "duration"),
    "cores": ("cpus",),
    "memory": ("memory", "peak_rss"),
}
_SIGNS = {"status", "duration", "hash", "native_id", "peak_rss", "%cpu", "process"}


def is_nextflow(table: Table) -> bool:
    fields = {cell.lower() for cell in table.header.cells}
    return ("realtime" in fields and bool(fields & _SIGNS)) or {"hash", "native_id", "duration"} <= fields


def from_nextflow(table: Table, hints: Hints) -> Workflow:
    """The tasks that completed. The trace does not say which waits for which."""
    fields = [cell.lower() for cell in table.header.cells]
    rows = [Row(row.line, ["" if cell == "-" else cell for cell in row.cells]) for row in table.rows]
    if "status" in fields:
        rows = [row for row in rows if row.cell(fields.index("status")).upper() in ("COMPLETED", "CACHED")]
    if not rows:
        raise InputError("no task of the trace has completed")
    failed, table = len(table.rows) - len(rows), Table(table.header, rows, table.usual_mark)
    columns, taken = dict(hints.columns), {name.lower() for names in hints.columns.values() for name in names}
    for role, names in _FIELDS.items():
        there = [
            name
            for name in names
            if name in fields and name not in taken and any(table.texts(fields.index(name)))
        ]
        if there:
            columns.setdefault(role, there[:1])
    if "time" not in columns:
        raise InputError("the trace has no run times: they belong in its field 'realtime'")
    label = columns.get("task", [""])[0].lower()
    own = _unique_names(table, fields.index(label)) if label and label in fields else []
    chosen = layout.of_table(table, dataclasses.replace(hints, columns=columns))
    # Other fields would be misread: `time` is a limit. Somebody may have added dependencies, though.
    kept = {*chosen.named, *chosen.of["predecessors"], *chosen.of["successors"]}
    for listed in chosen.of.values():
        listed[:] = [at for at in listed if at in kept]
    chosen.of["ignore"] += [at for at in range(len(fields)) if at not in kept]
    # With `trace.raw`, times are bare milliseconds.
    for at in chosen.of["time"]:
        if not chosen.headers[at].unit and all(map(decimals.is_number, table.texts(at))):
            for row in table.rows:
                row.cells[at] += " ms"
        chosen.headers[at] = chosen.headers[at]._replace(unit=chosen.headers[at].unit or "s")
    workflow = task_list.parse(chosen, hints)
    workflow.reading[0] = f"a Nextflow trace: {workflow.reading[0]}"
    workflow.counts_bytes = True
    if own and len(own) == len(workflow.times):
        workflow.kinds.append([name.partition(" (")[0] for name in own])
        workflow.kinds.append([name.rpartition(":")[2] for name in workflow.kinds[-1]])
    if workflow.cores is None and "%cpu" in fields and "%cpu" not in taken:
        cells = table.cells([fields.index("%cpu")])
        percent = cells._replace(texts=[text.removesuffix("%") for text in cells.texts]).numbers()
        workflow.busy_cores = np.nan_to_num(percent) / 100
        workflow.assumptions.append("each task holds one core, as the trace has no 'cpus'")
    if failed:
        workflow.warnings.append(f"{counted(failed, 'row')} of tasks that did not complete left out")
    if columns.get("time") == ["duration"] and "time" not in hints.columns:
        workflow.warnings.append("the trace has no 'realtime', and 'duration' includes the wait in the queue")
    return workflow


def _unique_names(table: Table, column: int) -> list[str]:
    """Numbers the names that repeat, and returns them all as they were."""
    names = table.texts(column)
    counts, seen = collections.Counter(names), collections.Counter[str]()
    for row, name in zip(table.rows, names, strict=True):
        if name and counts[name] > 1:
            seen[name] += 1
            row.cells[column] = f"{name} #{seen[name]}"
    return names


def drop_slurm_steps(table: Table) -> list[str]:
    """`sacct` lists the steps of a job, such as 101.batch, under it. Returns a warning if there are any."""
    if "JobID" not in table.header.cells:
        return []
    ids = table.texts(table.header.cells.index("JobID"))
    jobs = set(ids)
    kept = [
        row
        for row, name in zip(table.rows, ids, strict=True)
        if not (step := re.fullmatch(r"([\d_+]+)\.[\w+]+", name)) or step[1] not in jobs
    ]
    steps, table.rows = len(table.rows) - len(kept), kept
    return [f"{counted(steps, 'row')} of steps within jobs left out"] if steps else []
