"""A problem and its solution in a few lines."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from jaxsched._cli import terminal
from jaxsched._exact.process import is_installed
from jaxsched._exact.stating import OBJECTIVES
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules import write
from jaxsched._io.text.units import in_joules
from jaxsched._io.text.values import counted
from jaxsched._model import display
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.display import figure_text, processor_names_of, task_titles_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule, Solution, order_by_start
from jaxsched._model.timescale import HOUR
from jaxsched._objectives import completion, money
from jaxsched._objectives.objective import FLOW_TIME
from jaxsched._objectives.wording import objective_text
from jaxsched._solve.prover import MOST_TASKS
from jaxsched._timing.setups import setup_time

Line = tuple[str, str]
_MOST_TASKS_LISTED = 25


def time_text(loaded: Loaded, time: float) -> str:
    """With the unit, where the file has one."""
    return display.time_text(loaded.problem, time)


def size_line(loaded: Loaded) -> Line:
    problem = loaded.problem
    tasks, processors = problem.times.shape
    machines = len(np.unique(problem.machine))
    where = counted(processors, "processor") if loaded.has_processors else "no processors given"
    where += f" in {counted(machines, 'machine')}" if machines < processors else ""
    where = where if problem.cores.any() or problem.capacity else "no machines"
    title = f"{problem.name}: " if problem.name else ""
    return "problem", f"{title}{counted(tasks, 'task')}, {counted(len(problem.edges), 'edge')}, {where}"


def recorded_lines(loaded: Loaded) -> list[Line]:
    makespan, cores = loaded.workflow.recorded_makespan, sum(loaded.workflow.recorded_machines)
    if makespan is None:
        return []
    where = f" on {counted(cores, 'core')}" if cores else ""
    return [
        (
            "recorded",
            f"{time_text(loaded, makespan)}{where}: the real run, with overheads that no plan counts",
        )
    ]


def port_lines(loaded: Loaded, always: bool = False) -> list[Line]:
    problem = loaded.problem
    if not problem._ports:
        return [("ports", "none, so no transfer slows another; --shared-links sets them")] * always
    limited = problem.port[np.isfinite(problem.port)]
    text = (lambda rate: f"{in_bytes(rate)}/s") if loaded.in_seconds else figure_text
    rates = " to ".join(dict.fromkeys(map(text, (limited.min(), limited.max()))))
    return [("ports", f"{rates} each way, which a machine's transfers share; all times are simulated")]


def assumed_lines(loaded: Loaded) -> list[Line]:
    """How the file was read, and what had to be taken as given."""
    texts = {"read": loaded.workflow.reading, "assumed": loaded.workflow.assumptions}
    return [("" if at else title, text) for title in texts for at, text in enumerate(texts[title])]


def notes(loaded: Loaded, warnings: Iterable[str] = ()) -> dict[str, list[str]]:
    """What people read beside a result, for `--json`."""
    workflow = loaded.workflow
    return {"warnings": [*workflow.warnings, *warnings], "assumptions": workflow.assumptions}


def amount_text(loaded: Loaded, name: str, amount: float) -> str:
    return in_bytes(amount) if name in loaded.workflow.in_bytes else figure_text(amount)


def value_text(loaded: Loaded, name: str, value: float) -> str:
    """The value of an objective, with its unit."""
    return (
        amount_text(loaded, name, value) if name == "storage" else objective_text(loaded.problem, name, value)
    )


def resource_lines(loaded: Loaded, plan: Schedule) -> list[Line]:
    """Each resource's peak, and the one that binds."""
    report, lines = write.resource_report(loaded.problem, plan), []
    for row in report.get("resources", ()):
        peak, has = (amount_text(loaded, row["name"], row[key] or 0) for key in ("peak", "capacity"))
        where = f" on machine {row['machine']}" if row["machine"] and len(loaded.problem.rent) > 1 else ""
        limit = f" of {has}{where}; {row['utilisation']:.0%} in use over all" if row["capacity"] else where
        lines.append((row["name"], f"peak {peak}{limit}"))
    if report:
        binds = report["binds"] and f"{report['binds']}: the critical path waits longest for that"
        lines.append(("binds", binds or "no resource: the critical path waits for none"))
    return lines


def show_solution(loaded: Loaded, solution: Solution, more: Sequence[Line] = ()) -> None:
    """The schedule itself if it is short, then the summary."""
    problem, makespan = loaded.problem, float(solution.makespan)
    if len(problem.times) <= _MOST_TASKS_LISTED and not hasattr(solution, "changes"):
        _show_tasks(problem, solution)
    shortest = solution.optimal and solution.objective_name == "makespan"
    verdict = "checked, optimal" if shortest else "checked"
    search = f"{solution.seconds:.2f} s on {solution.device}"
    search += f" ({', '.join(solution.searches)})" * bool(solution.searches)
    search += f", and {solution.compile_seconds:.1f} s to compile" * bool(solution.compile_seconds)
    terminal.show_table(
        [
            size_line(loaded),
            ("makespan", f"{time_text(loaded, makespan)} ({verdict})"),
            *_date_lines(problem, makespan),
            *_other_measures(loaded, solution, solution.objective_name),
            *resource_lines(loaded, solution.schedule),
            *port_lines(loaded),
            *recorded_lines(loaded),
            ("HEFT", _against_heft(loaded, makespan, solution.heft_makespan)),
            ("lower bound", _against_bound(loaded, solution, shortest)),
            *_optimum_lines(loaded, solution),
            ("search", search + ("; stopped by Ctrl-C or SIGTERM" if solution.interrupted else "")),
            *more,
            *assumed_lines(loaded),
        ]
    )


def _date_lines(problem: Problem, makespan: float) -> list[Line]:
    if not (scale := problem.timescale) or not scale.start:
        return []
    return [("dates", " to ".join(scale.date_texts([0, makespan], True)))]


def _optimum_lines(loaded: Loaded, solution: Solution) -> list[Line]:
    """What is known of the optimum, if the plan is not proven to be one."""
    if solution.optimal or not np.isfinite(solution.objective_bound):
        return []
    text = functools.partial(objective_text, loaded.problem, solution.objective_name)
    words = f"not proven: it lies between {text(solution.objective_bound)} and {text(solution.objective)}"
    could_prove = (
        not is_installed()
        and len(loaded.problem.times) <= MOST_TASKS
        and solution.objective_name in OBJECTIVES
    )
    return [
        ("optimum", words + '; pip install "jaxsched[exact]" adds a solver that may prove it' * could_prove)
    ]


def _other_measures(loaded: Loaded, solution: Solution, objective: str) -> list[Line]:
    """Cost, energy and tardiness, where the problem has them."""
    problem, plan, texts = loaded.problem, solution.schedule, {}
    if money.has_prices(problem):
        shares = zip(money.bill(problem, plan), ("for busy time", "in rent", "for transfers"), strict=True)
        parts = [f"{figure_text(part)} {what}" for part, what in shares if part]
        texts["cost"] = figure_text(money.cost(problem, plan)) + f": {', '.join(parts)}" * (len(parts) > 1)
    if money.has_power(problem):
        energy = money.energy(problem, plan)
        texts["energy"] = in_joules(energy) if loaded.in_seconds else figure_text(energy)
    noun = "task" if problem.job is None else "job"
    if not completion.lacks_due_times(problem):
        late = int(np.count_nonzero(completion.lateness(problem, plan)))
        total = f"{time_text(loaded, completion.tardiness(problem, plan))}, over {counted(late, noun)}"
        texts["tardiness"] = total if late else f"none: every {noun} ends by its due time"
    if problem.setups is not None:
        texts["setup_time"] = time_text(loaded, setup_time(problem, plan))
    if objective == FLOW_TIME.name:
        texts[objective] = f"{time_text(loaded, solution.objective)} from release to finish, over all {noun}s"
    if objective != "makespan":
        texts.setdefault(objective, objective_text(problem, objective, solution.objective))
    return [
        (name, text + " (optimal)" * (solution.optimal and name == objective)) for name, text in texts.items()
    ]


def _show_tasks(problem: Problem, solution: Solution) -> None:
    plan, scale = solution.schedule, problem.timescale
    is_long = scale and plan.makespan * scale.seconds >= HOUR
    factor, unit = scale.display(plan.makespan if is_long else 0) if scale else (1.0, "")
    columns: dict[str, Sequence[str]] = {"task": task_titles_of(problem)}
    columns |= (
        {"processor": [processor_names_of(problem)[at] for at in plan.processor]}
        if problem.cores.any()
        else {}
    )
    words = len(columns)
    if dates := write.dates_of(problem, plan):
        columns |= {"start": dates["start_date"], "finish": dates["finish_date"]}
    else:
        times = {"start": plan.start, "finish" + f" ({unit})" * bool(unit): plan.finish}
        columns |= {name: [*map(figure_text, factor * own)] for name, own in times.items()}
    columns |= {"mode": [*map(str, plan.mode)]} if problem.modes else {}
    order = order_by_start(plan)
    terminal.show_table(
        [[*columns], *([own[task] for own in columns.values()] for task in order)], range(words, 5)
    )
    terminal.say()


def percent(share: float) -> str:
    return (
        f"{share:.1%}" if share >= 0.01 or share == 0 else f"{share:.2%}" if share >= 1e-4 else "under 0.01%"
    )


def _against_heft(loaded: Loaded, makespan: float, heft: float) -> str:
    if not np.isfinite(heft):
        return "finds no schedule"
    if abs(makespan - heft) <= 1e-9 * heft or not heft:
        return time_text(loaded, heft) + (": the same" if heft or not makespan else "")
    change = f"{percent(abs(makespan / heft - 1))} {'shorter' if makespan < heft else 'longer'}"
    return f"{time_text(loaded, heft)}: this plan is {change}"


def _against_bound(loaded: Loaded, solution: Solution, shortest: bool) -> str:
    bound = time_text(loaded, solution.lower_bound)
    if shortest or not solution.lower_bound:
        return bound
    bound += "" if solution.objective_name == "makespan" else " on the makespan"
    return f"{bound}: this plan is {percent(max(solution.makespan / solution.lower_bound - 1, 0))} above it"
