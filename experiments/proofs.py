"""How many small problems are proven optimal, beside PyJobShop, and how soon a whole command has its proof.

python -m experiments.proofs commands j30 sinnen [--seconds 5] [--cp-sat-seconds 5] [--workers 2]
"""

import pathlib
import tempfile

import numpy as np
import pyjobshop

import jaxsched as js
from experiments import report, start_up

EXAMPLES = pathlib.Path(__file__).resolve().parents[1] / "docs" / "examples"
# One in so many of Sinnen's graphs runs.
EVERY = 5


def commands(options):
    data = report.data_folder().resolve()
    cases = {"the README's example": (EXAMPLES / "tasks.csv", "--platform", EXAMPLES / "cluster.toml")}
    cases |= {
        name: (data / name,)
        for name in ("jobshop/ft06.txt", "flexible-jobshop/mk01.fjs", "projects/j301_1.sm")
    }
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for case, arguments in cases.items():
            command = *start_up.PROGRAM, "solve", *map(str, arguments)
            unit, own = start_up.beside_import(command, pathlib.Path(name), 3)
            solution = js.solve(js.read(arguments[0], platform=(arguments[2:] or [None])[0]), options.seconds)
            rows.append([case, solution.optimal, report.spread(own, ".1f"), report.spread(own / unit, ".1f")])
    report.print_table("The whole command", ("problem", "proven", "seconds", "imports of JAX"), rows)


def _graph_for_pyjobshop(problem):
    """It has no transfers, so each edge is a task, which takes no time if both ends share a machine."""
    model = pyjobshop.Model()
    machines, nothing = [model.add_machine() for _ in problem.machine], model.add_renewable(0)
    tasks = [model.add_task() for _ in problem.times]
    for task, times in zip(tasks, problem.times.tolist(), strict=True):
        for machine, time in zip(machines, times, strict=True):
            model.add_mode(task, machine, int(time))
    count = len(machines)
    for (parent, child), data in zip(problem.edges.tolist(), problem.data.tolist(), strict=True):
        model.add_end_before_start(tasks[parent], transfer := model.add_task())
        model.add_end_before_start(transfer, tasks[child])
        model.add_mode(transfer, nothing, int(data), 0)
        for at in range(count):
            local = model.add_mode(transfer, nothing, 0, 0)
            for end in parent, child:
                model.add_mode_dependency(local, [model.modes[end * count + at]])
    return model.data()


def _counted(title, cases, options):
    """Each case is a problem, its published optimum, and the same problem for PyJobShop."""
    rows = []
    for problem, optimum, data in cases:
        solution = js.solve(problem, options.seconds)
        assert solution.objective_bound <= optimum * (1 + 1e-9) and optimum <= solution.makespan
        theirs = options.cp_sat_seconds and pyjobshop.solve(
            data, time_limit=options.cp_sat_seconds, display=False, num_workers=options.workers
        )
        is_proven = bool(theirs) and theirs.status == pyjobshop.SolveStatus.OPTIMAL
        assert not is_proven or theirs.objective == optimum
        rows.append([1, solution.makespan == optimum, solution.optimal, is_proven])
    header = "problems", "optimum found", "proven", "proven by PyJobShop"
    report.print_table(f"{title} in {options.seconds:g} s", header, [np.sum(rows, axis=0)])


def j30(options):
    rows = [row for row in report.read_csv("projects/best.csv") if row["name"].startswith("j30")]
    paths = [(report.data_folder() / "projects" / row["file"], int(row["upper_bound"])) for row in rows]
    _counted("j30", [(js.read(path), best, pyjobshop.read(path, "psplib")) for path, best in paths], options)


def sinnen(options):
    rows = report.read_csv("sinnen/optimal.csv")
    small, large = ([row for row in rows if (int(row["tasks"]) > 16) == side] for side in (False, True))
    for title, own in ("Sinnen's graphs of up to 16 tasks", small), ("Larger ones", large):
        problems = [js.read(report.data_folder() / "sinnen" / row["file"]) for row in own[::EVERY]]
        optima = [int(row["optimal_length"]) for row in own[::EVERY]]
        _counted(title, zip(problems, optima, map(_graph_for_pyjobshop, problems), strict=True), options)


if __name__ == "__main__":
    report.run_parts(__doc__, {part.__name__: part for part in (commands, j30, sinnen)}, cpu_seconds=5)
