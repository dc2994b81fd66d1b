"""`jaxsched explain`."""

import pathlib
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._apps.explain.explain import Explanation
from jaxsched._apps.explain.shares import Row, explanation
from jaxsched._apps.replan import outages
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._heuristics.on_host import retimed
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.partial import read_goal
from jaxsched._io.text import json_text
from jaxsched._io.text.values import counted
from jaxsched._model.display import groups_of, moment_text, task_names_of, task_titles_of, time_text
from jaxsched._model.goal import Goal
from jaxsched._objectives.wording import objective_text

_VERSION = 1
_MOST_PERCENT, _MOST_SAMPLES = 1000, 1_000_000
# A given plan that a replay shortens by more than this share has waits of its own.
_ROUNDING = 1e-5


@options.reads_problems
def explain(
    file: options.ProblemFile,
    reader: options.Reader,
    schedule: Annotated[
        pathlib.Path | None,
        typer.Argument(
            metavar="[SCHEDULE]", help="In JSON or CSV, as solve writes. Without it, one is found."
        ),
    ] = None,
    objective: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to explain; by default what the plan was made for."),
    ] = None,
    job: Annotated[str | None, typer.Option(metavar="NAME", help="Explain only when this job ends.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Explain only when this task ends.")
    ] = None,
    vary: Annotated[
        str, typer.Option(metavar="PERCENT", help="The standard deviation of each task's duration.")
    ] = "10",
    samples: Annotated[int, typer.Option(metavar="N", help="How many replays with varied durations.")] = 1000,
    top: Annotated[int, typer.Option(metavar="N", help="The most rows in each table; 0 for all.")] = 15,
    seconds: options.Seconds = None,
    generations: options.Generations = None,
    seed: Annotated[int, typer.Option(metavar="K", help="Seeds the search and the replays.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Say why a plan, a job or a task ends when it does, and what to speed up."""
    variation = _percentage(vary) / 100
    if not 1 <= samples <= _MOST_SAMPLES:
        raise js.InputError(f"--samples must be from 1 to {_MOST_SAMPLES:,}, but is {samples}")
    for name, value in ("--top", top), ("--seed", seed):
        if value < 0:
            raise js.InputError(f"{name} must be 0 or more, but is {value}")
    if schedule and (seconds, generations) != (None, None):
        raise js.InputError("a schedule was given, so there is no search for --seconds or --generations")
    loaded = reader.read(file)
    searching.use_compilation_cache()
    stored = read_goal(schedule)[0] if schedule else Goal()
    goal = objective.lower() if objective else stored.objective or "makespan"
    # A repaired plan also waits for the machines that were down.
    loaded.problem = outages.with_outages(loaded.problem, outages.spans_of(stored.down or {}, 0))
    if schedule:
        plan = _given_plan(loaded, schedule)
    else:
        plan = searching.search(
            loaded.problem, seconds=seconds, generations=generations, seed=seed, objective=goal
        ).schedule
    reasons = js.explain(loaded.problem, plan, objective=goal, job=job, task=task)
    # Slack and the shares of sampled replays are about the makespan.
    is_whole = job is None and task is None and not reasons.chains[0].late
    found = explanation(loaded.problem, plan, variation, samples, seed) if is_whole else {}
    if as_json:
        terminal.show_json(json_text.dump({"version": _VERSION} | found | _as_document(reasons)))
        return
    _show_summary(loaded, reasons, found)
    _show_reasons(reasons, top or None)
    if found:
        _show_tables(loaded.problem, found, top or None)


def _as_document(found: Explanation) -> Row:
    return {
        "objective": {"name": found.objective, "value": found.value},
        "chains": [one._asdict() | {"waits": [wait._asdict() for wait in one.waits]} for one in found.chains],
        "by_group": found.by_group,
        "by_cause": found.by_cause,
        "remedies": [one._asdict() for one in found.remedies],
    }


def _percentage(text: str) -> float:
    try:
        if 0 <= (value := float(text.strip().removesuffix("%"))) <= _MOST_PERCENT:
            return value
    except ValueError:
        pass
    raise js.InputError(f"--vary must be a percentage from 0 to {_MOST_PERCENT}, but is {text!r}")


def _given_plan(loaded: Loaded, path: pathlib.Path) -> js.Schedule:
    try:
        given = js.read_schedule(path, loaded.problem)
        # With ports, a plan that was made without them is worth explaining too.
        js.check(loaded.problem, js.simulate(loaded.problem, given) if loaded.problem._ports else given)
    except js.InvalidScheduleError as error:
        raise js.InputError(f"{path}: {error}") from None
    plan = retimed(loaded.problem, given)
    if plan.makespan < given.makespan * (1 - _ROUNDING):
        terminal.complain(
            "warning",
            f"{path} ends at {summary.time_text(loaded, given.makespan)}, but its tasks wait longer than "
            "they must; this explains the same plan with each started as soon as it may",
        )
    return plan


def _show_summary(loaded: Loaded, reasons: Explanation, found: Row) -> None:
    def beside_plan(time: float) -> str:
        change = f" ({time / found['makespan'] - 1:+.1%})" if found["makespan"] else ""
        return summary.time_text(loaded, time) + change

    lines = {reasons.objective: summary.value_text(loaded, reasons.objective, reasons.value)}
    if replays := found.get("replays"):
        lines |= {
            "makespan": summary.time_text(loaded, found["makespan"]),
            "replays": f"{replays['samples']:,}, with durations that vary by {100 * replays['variation']:g}%",
            "median": beside_plan(replays["median"]),
            "95th percentile": beside_plan(replays["p95"]),
        }
    terminal.show_table([summary.size_line(loaded), *lines.items(), *summary.assumed_lines(loaded)])


def _show_reasons(found: Explanation, top: int | None) -> None:
    problem = found.problem
    for chain in found.chains:
        # Of a long chain, the tasks that take or wait longest are shown.
        shown = {*sorted(chain.waits, key=lambda one: one.start - one.finish - one.waited)[:top]}
        rows = [
            (one.title, one.cause, moment_text(problem, one.start), moment_text(problem, one.finish, True))
            for one in chain.waits
            if one in shown
        ]
        title = f"{chain.headline}, after a chain of {counted(len(chain.waits), 'task')}"
        title += f", of which the {len(rows)} longest" * (len(rows) < len(chain.waits))
        _show(title, ("task", "starts then because", "start", "finish"), rows, 2)
    tables = {"cause": found.by_cause} | ({"job or rule": found.by_group} if groups_of(problem) else {})
    for noun, shares in (pair for pair in tables.items() if pair[1]):
        _show(
            f"That time by {noun}",
            (noun, "share"),
            [(name, f"{share:.1%}") for name, share in shares.items()],
            1,
            top,
        )
    if gains := [(one.words, objective_text(problem, found.objective, one.gain)) for one in found.remedies]:
        _show("What would help most, with the same order", ("if", "gain"), gains, 1)


def _show_tables(problem: js.Problem, found: Row, top: int | None) -> None:
    titles = dict(zip(task_names_of(problem), task_titles_of(problem), strict=True))
    ranked = [
        (
            titles[row["name"]],
            row["machine"],
            f"{row['share']:.1%}",
            f"{row['critical']:.0%}",
            time_text(problem, row["slack"]),
        )
        for row in sorted(found["tasks"], key=lambda row: (-row["share"], row["slack"]))
    ]
    _show("Tasks that matter most", ("task", "machine", "share", "critical", "slack"), ranked, 2, top)
    machines = [(row["name"], f"{row['share']:.1%}") for row in found["machines"]]
    if len(problem.rent) > 1:
        _show("Machines", ("machine", "share"), machines, 1, top)
    links = [(row["from"], row["to"], f"{row['share']:.1%}") for row in found["links"] if row["share"]]
    if len(problem.rent) > 1 and (problem.data.any() or problem.latency.any()):
        _show("Links", ("from", "to", "share"), links, 2, top)
    if "ports" in found:
        ports = [(row["name"], f"{row['share']:.1%}") for row in found["ports"] if row["share"] > 0]
        _show("Ports, each with its links", ("machine", "share"), ports, 1, top)
        if ports and found["ports"][0]["share"] > max((row["share"] for row in found["machines"]), default=0):
            terminal.say(
                f"Speed up the link of machine {ports[0][0]} first: that gains more than any faster machine."
            )
    terminal.say()
    terminal.say("A share of 30% means that 1% faster there shortens the replays by 0.3% on average.")


def _show(title: str, header: Sequence[str], rows: Sequence[Any], words: int, top: int | None = None) -> None:
    """A table whose first `words` columns are text, and the others numbers."""
    terminal.say()
    terminal.say(title if rows else f"{title}: none is ever on the critical path")
    if rows:
        terminal.show_table([header, *rows[:top]], right=range(words, len(header)))
    if top and len(rows) > top:
        terminal.say(f"and {len(rows) - top} more; --top 0 shows all")
