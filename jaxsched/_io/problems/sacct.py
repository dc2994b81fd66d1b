"""What Slurm's `sacct -P` prints, as a list of the jobs that completed."""

import collections
import re

import numpy as np

from jaxsched._io.problems import task_list, traces
from jaxsched._io.problems.workflow import Hints, Workflow
from jaxsched._io.text import units
from jaxsched._io.text.sheet import Row, Table
from jaxsched._io.text.values import counted, number, shown
from jaxsched._model.errors import InputError

_IDS = ("jobid", "jobidraw")
_FIELDS = {
    "task": _IDS,
    "time": ("elapsed", "elapsedraw"),
    "cores": ("alloccpus", "ncpus", "reqcpus"),
}
_SIGNS = {"alloccpus", "alloctres", "reqtres", "reqcpus", "reqmem", "maxrss", "elapsedraw"}
_STEP = re.compile(r"([\d_+]+)\.[\w+]+")


def is_accounts(table: Table) -> bool:
    """Any list of jobs may have a JobID and an Elapsed, so it takes more of Slurm's fields, or steps."""
    fields, ids = set(traces.fields_of(table)), traces.texts(table, *_IDS)
    has_steps = any(re.fullmatch(r"[\d_+]+\.(batch|extern)", name) for name in ids)
    return any(ids) and (has_steps or bool(fields & _SIGNS) or {"elapsed", "state"} <= fields)


def parse(table: Table, hints: Hints) -> Workflow:
    """Slurm's accounts hold no dependencies."""
    used = _fold_steps(table)
    warnings = _keep_completed(table)
    for row, name in zip(table.rows, traces.texts(table, "jobid"), strict=True):
        if re.fullmatch(r"\d+\+\d+", name):
            raise InputError(
                f"line {row.line} is a part of a heterogeneous job, and its parts cannot be made to start "
                "together: join them into one line"
            )
    chosen = traces.laid_out(table, _FIELDS, hints)
    if (timed := chosen.first("time")) is None:
        raise InputError(
            "there are no run times: run sacct with --format=JobID,JobName,Elapsed,AllocTRES,State"
        )
    _spell_out_clocks(table, timed)
    chosen.headers[timed] = chosen.headers[timed]._replace(unit=chosen.headers[timed].unit or "s")
    workflow = task_list.parse(chosen, hints)
    workflow.reading[0] = f"Slurm's accounts: {workflow.reading[0]}"
    workflow.counts_bytes, workflow.expects_edges = True, False
    workflow.warnings += warnings
    workflow.kinds += [names] if all(names := traces.texts(table, "jobname")) else []
    if not len(workflow.edges):
        workflow.assumptions.append("the accounts hold no dependencies: --edges FILE can give them")
    _add_requests(workflow, table, [used[name] for name in traces.texts(table, *_IDS)])
    return workflow


def _fold_steps(table: Table) -> dict[str, float]:
    """Drops the steps of jobs, such as 101.batch. Returns each job's MaxRSS, which only steps have."""
    ids, used = traces.texts(table, *_IDS), collections.defaultdict[str, float](float)
    jobs = set(ids)
    owners = [step[1] if (step := _STEP.fullmatch(name)) and step[1] in jobs else name for name in ids]
    peaks = zip(owners, table.rows, traces.texts(table, "maxrss"), traces.texts(table, "ntasks"), strict=True)
    for owner, row, size, ranks in peaks:
        # MaxRSS is the peak of one of a step's tasks.
        used[owner] = max(used[owner], _bytes(size, row) * (_bytes(ranks, row) or 1))
    table.rows = [row for row, name, owner in zip(table.rows, ids, owners, strict=True) if name == owner]
    return used


def _keep_completed(table: Table) -> list[str]:
    """The time of any other job is not how long it takes. Returns a warning if there are any."""
    states = [state.partition(" ")[0].upper() or "COMPLETED" for state in traces.texts(table, "state")]
    if traces.field(table, "state") is None:
        _refuse_unfinished(table)
    others = collections.Counter(state for state in states if state != "COMPLETED")
    table.rows = [row for row, state in zip(table.rows, states, strict=True) if state == "COMPLETED"]
    if not table.rows:
        raise InputError("no job has completed")
    counts = ", ".join(f"{count:,} {state}" for state, count in others.items())
    return [f"{counted(others.total(), 'job')} that did not complete left out: {counts}"] if others else []


def _refuse_unfinished(table: Table) -> None:
    """Without states, a job that waits or has no end shows that the list was not of completed jobs."""
    tres = traces.texts(table, "alloctres")
    for row, own, end in zip(table.rows, tres, traces.texts(table, "end"), strict=True):
        if end == "Unknown" or (any(tres) and not own):
            raise InputError(
                f"the job on line {row.line} has not ended, and others may not have: add State to sacct's "
                "--format, or say --state=COMPLETED"
            )


def _spell_out_clocks(table: Table, column: int) -> None:
    """To Slurm, 14:02 is minutes and seconds."""
    for row in table.rows:
        if re.fullmatch(r"\d+:\d\d", row.cell(column)):
            row.cells[column] = f"0:{row.cells[column]:0>5}"


def _add_requests(workflow: Workflow, table: Table, used: list[float]) -> None:
    """Cores, memory, GPUs and licences. A TRES cell reads like `cpu=4,mem=16G,gres/gpu=1,node=1`."""
    cells = traces.texts(table, "alloctres", "reqtres")
    tres = [dict(pair.partition("=")[::2] for pair in cell.split(",") if pair) for cell in cells]
    # A GPU is listed with its type, without it, or in both ways.
    for own, row in zip(tres, table.rows, strict=True):
        typed = collections.defaultdict[str, float](float)
        for name in (name for name in own if name.startswith("gres/") and ":" in name):
            typed[name.partition(":")[0]] += _count(own, name, row)
        own |= {name: str(count) for name, count in typed.items() if name not in own}

    def counts(name: str, missing: float = 0) -> np.ndarray:
        each = zip(tres, table.rows, strict=True)
        return np.array([_count(own, name, row) if name in own else missing for own, row in each], float)

    if workflow.cores is None and counts("cpu").any():
        workflow.cores, workflow.reading[-1] = (
            counts("cpu", 1),
            workflow.reading[-1] + "; cores from the TRES",
        )
    for name in dict.fromkeys(name for own in tres for name in own):
        if name.startswith(("gres/", "license/")) and ":" not in name:
            workflow.amounts["gpus" if name == "gres/gpu" else name.removeprefix("gres/").lower()] = counts(
                name
            )
    stated = traces.field(table, "nnodes", "allocnodes")
    nodes = counts("node", 1) if stated is None else np.nan_to_num(table.numbers([stated])[:, 0], nan=1)
    if spread := int((nodes > 1).sum()):
        workflow.warnings.append(
            f"{counted(spread, 'job')} ran on several nodes, but each must now fit on one"
        )
    workflow.used_memory = np.array(used)
    if workflow.memory is not None:
        return
    cores = np.ones(len(tres)) if workflow.cores is None else np.nan_to_num(workflow.cores, nan=1)
    asked = zip(traces.texts(table, "reqmem"), table.rows, cores, nodes, strict=True)
    sources = {
        "the TRES": [_bytes(own.get("mem", ""), row) for own, row in zip(tres, table.rows, strict=True)],
        "'ReqMem'": [_bytes(text, row, each, on) for text, row, each, on in asked],
        "the measured 'MaxRSS'": used,
    }
    amounts = np.array([*sources.values()])
    if amounts.any():
        first = (amounts > 0).argmax(axis=0)
        workflow.memory = amounts[first, np.arange(len(first))]
        workflow.memory_measured = bool((first == len(sources) - 1).any())
        names = (name for at, name in enumerate(sources) if at in first[workflow.memory > 0])
        workflow.reading[-1] += f"; memory from {', or else '.join(names)}"


def _count(tres: dict[str, str], name: str, row: Row) -> float:
    """Slurm shortens 1024 to 1K."""
    what = f"{name} on line {row.line}"
    return _bytes(tres[name], row) if tres[name][-1:] in tuple("KMG") else number(tres[name], what)


def _bytes(text: str, row: Row, cores: float = 1, nodes: float = 1) -> float:
    """Before Slurm 21.08, a request ends in c if it is for each core, and in n if for each node."""
    if text in ("", "0?", "?"):
        return 0.0
    if not (size := re.fullmatch(r"([\d.]+)([KMGTP]?)([cn]?)", text)):
        raise InputError(f"line {row.line} has the size {shown(text)}, but Slurm's read like 16G")
    scale = units.memory_in(size[2]) or 1
    return number(size[1], f"a size on line {row.line}") * scale * {"c": cores, "n": nodes, "": 1}[size[3]]
