"""`jaxsched replan`."""

import collections
import pathlib
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._apps.replan.changes import Replanned
from jaxsched._apps.replan.progress import Past
from jaxsched._apps.replan.replan import Replanning
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._cli.delivery import Delivery, Gantt, Outputs, Pin
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.partial import read_goal, read_running
from jaxsched._io.schedules.slurm_requests import Submission
from jaxsched._io.text.units import time_terms
from jaxsched._io.text.values import counted, number
from jaxsched._model.display import moment_text, task_names_of, task_titles_of
from jaxsched._model.goal import Goal
from jaxsched._objectives.objective import OBJECTIVES
from jaxsched._objectives.wording import objective_text

_MOST_LISTED = 25
_KINDS = {
    "again": "to run again",
    "machine": "moved to another machine",
    "mode": "in another mode",
    "order": "moved in their machine's order",
    "new": "new",
    "time": "only slid",
}


def _steady(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Keeping the plan steady")


@options.reads_problems
def replan(
    file: Annotated[pathlib.Path, typer.Argument(metavar="FILE", help="The problem as it is now.")],
    schedule: Annotated[
        pathlib.Path,
        typer.Argument(metavar="SCHEDULE", help="The running plan, with the times that really came about."),
    ],
    reader: options.Reader,
    now: Annotated[str, typer.Option(metavar="T", help="The time on the schedule's clock, or a date.")],
    lost: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A machine or processor that is gone. May be repeated."),
    ] = None,
    down: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=[FROM..]UNTIL", help="A machine or pool that is down. May be repeated."),
    ] = None,
    move_cost: Annotated[
        str | None, _steady("C", "What a move adds to the objective: 0 plans all anew, inf only slides.")
    ] = None,
    frozen: Annotated[str, _steady("T", "Tasks that were to start within this time only slide.")] = "0",
    pinned: Annotated[
        list[str] | None, _steady("TASK", "A task that keeps its machine and its start.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Search for this long; 1 if nothing is given.")
    ] = None,
    generations: options.Generations = None,
    seed: options.Seed = 0,
    method: Annotated[str, typer.Option(metavar="NAME", help="As in solve.")] = "auto",
    objective: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(OBJECTIVES)}; by default the plan's."),
    ] = None,
    deadline: Annotated[str | None, typer.Option(metavar="T", help="Replaces the plan's.")] = None,
    budget: Annotated[float | None, typer.Option(metavar="C", help="Replaces the plan's.")] = None,
    as_json: options.AsJson = False,
    output: Outputs = None,
    pin: Pin = False,
    gantt: Gantt = None,
) -> None:
    """Repair a running plan. Started tasks stay, and others move only for a gain that matters."""
    method = searching.check_method(method)
    delivery = Delivery(as_json, output or [], gantt, submission=Submission(pin))
    delivery.check([file, schedule, *reader.files])
    loaded = reader.read(file)
    delivery.check_problem(loaded)
    moment = options.time_of(loaded, now, "--now", ends=False) or 0.0
    outages = collections.defaultdict(list)
    for name, span in options.pairs_in(down, "--down", "saw=16..24"):
        first, _, last = span.rpartition("..")
        begins = options.time_of(loaded, first, "--down", ends=False) if first else moment
        outages[name].append((begins, options.time_of(loaded, last, "--down")))
    given = Goal(
        objective and objective.lower(),
        options.time_of(loaded, deadline, "--deadline"),
        budget,
        lost,
        outages or None,
    )
    goal, digest = read_goal(schedule)
    repair = Replanning(loaded.problem, read_running(schedule, loaded.problem), moment, goal, given)
    delivery.submission = Submission(pin, now=moment, lost=repair.goal.lost)
    settings = {"seconds": seconds, "generations": generations, "seed": seed, "method": method}
    horizon = options.time_of(loaded, frozen, "--frozen") or 0.0
    result = repair.run(
        searching.search, digest, _price(loaded, move_cost), horizon, pinned or (), **settings
    )
    loaded.problem = repair.problem
    if not as_json:
        _show_moves(loaded.problem, result)
    delivery.deliver(loaded, result, more=_lines(loaded, repair.past, result))


def _price(loaded: Loaded, text: str | None) -> float | None:
    if text is None or text.lower() == "inf":
        return None if text is None else float("inf")
    return options.time_of(loaded, text, "--move-cost") if time_terms(text) else number(text, "--move-cost")


def _show_moves(problem: js.Problem, result: Replanned) -> None:
    titles = dict(zip(task_names_of(problem), task_titles_of(problem), strict=True))
    listed = [change for change in result.changes if change.kind != "time"]
    rows = [
        (
            titles[change.task],
            change.kind,
            ""
            if change.old_machine is None
            else f"{change.old_machine} at {moment_text(problem, change.old_start)}",
            f"{change.machine} at {moment_text(problem, change.start)}",
        )
        for change in listed[:_MOST_LISTED]
    ]
    if rows:
        terminal.show_table([("task", "change", "was on", "is on"), *rows])
        terminal.say(f"and {len(listed) - len(rows)} more, which --json lists" * (len(listed) > len(rows)))


def _lines(loaded: Loaded, past: Past, result: Replanned) -> list[summary.Line]:
    problem, running = loaded.problem, past.stays & (past.finish > past.now)
    counts = collections.Counter(change.kind for change in result.changes)
    details = ", ".join(f"{counts[kind]} {words}" for kind, words in _KINDS.items() if counts[kind])
    state = (
        f"{(past.stays & ~running).sum()} finished, {running.sum()} running, {(~past.stays).sum()} planned"
    )
    name, moves = result.objective_name, counted(len(result.moves), "move")
    if result.sliding == float("inf"):
        sliding = "would break a rule"
    else:
        sliding = f"would give {objective_text(problem, name, result.sliding)}"
        gain = result.sliding - result.objective
        sliding += f"; with {moves}, this plan gains {objective_text(problem, name, gain)}" * bool(gain > 0)
    return [
        ("now", moment_text(problem, past.now)),
        ("tasks", state),
        ("changes", details or "none"),
        ("only sliding", sliding),
        ("a move", f"must gain {objective_text(problem, name, result.move_cost)}: see --move-cost"),
    ]
