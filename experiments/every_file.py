"""Reads every problem file of the data sets, solves it with HEFT, and checks the schedule as written.

JAXSCHED_DATA=... python -m experiments.every_file
"""

import collections
import pathlib
import tempfile

import jaxsched as js
from experiments import report

# Each pattern, and the processors for files that have none.
FILES = {
    "wfcommons/v*/*.json": 4,
    "dax/*.xml": 4,
    "daggen/*.dot": 4,
    "sinnen/dot/*": None,
    "sinnen/plain_dot/*": 4,
    "sinnen/gxl/*": 4,
    "stg/*/*.stg": 4,
    "dagbench/*/*/graph.json": None,
    "etc/*/*": None,
    "heft_peft/*_task_exe_time.csv": None,
    "dag-suite/*.json": None,
    "tiny/*.json": None,
}


def read(path: pathlib.Path, processors: int | None) -> js.Problem:
    if path.suffix != ".csv":
        return js.read(path, processors=processors)
    edges, links = (str(path).replace("task_exe_time", part) for part in ("task_connectivity", "resource_BW"))
    return js.read(path, edges=edges, bandwidth=links)


def main() -> None:
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        plan = pathlib.Path(folder, "plan.csv")
        for pattern, processors in FILES.items():
            for path in sorted(report.data_folder().glob(pattern)):
                problem = read(path, processors)
                try:
                    solution = js.solve(problem, method="heft")
                except js.NoScheduleError:
                    solution = js.solve(problem, 1)  # HEFT ran into a missing link.
                js.write(problem, plan, solution)
                js.check(problem, js.read_schedule(plan, problem))
                counts[pattern] += 1
    rows = [*((pattern, counts[pattern]) for pattern in FILES), ("all", counts.total())]
    report.print_table("Files solved and checked", ["files", "count"], rows)


if __name__ == "__main__":
    main()
