"""`jaxsched explain`."""

import pathlib
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import jaxsched as js
from jaxsched._apps.explain import Row, explanation
from jaxsched._cli import options, searching, summary, terminal
from jaxsched._heuristics.on_host import retimed
from jaxsched._io.reading import Loaded
from jaxsched._io.text import json_text
from jaxsched._io.text.values import counted
from jaxsched._model.display import figure_text, processor_names_of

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
    """Show what to speed up: the critical path, slack, and how the plan holds up when durations vary."""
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
    if schedule:
        plan = _given_plan(loaded, schedule)
    else:
        plan = searching.search(loaded.problem, seconds=seconds, generations=generations, seed=seed).schedule
    found = explanation(loaded.problem, plan, variation, samples, seed)
    if as_json:
        terminal.show_json(json_text.dump({"version": _VERSION} | found))
    else:
        _show_summary(loaded, found)
        _show_tables(loaded.problem, found, top or None)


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


def _show_summary(loaded: Loaded, found: Row) -> None:
    replays = found["replays"]

    def beside_plan(time: float) -> str:
        change = f" ({time / found['makespan'] - 1:+.1%})" if found["makespan"] else ""
        return summary.time_text(loaded, time) + change

    varied = f"{replays['samples']:,}, with durations that vary by {100 * replays['variation']:g}%"
    terminal.show_table(
        [
            summary.size_line(loaded),
            ("makespan", summary.time_text(loaded, found["makespan"])),
            ("replays", varied),
            ("median", beside_plan(replays["median"])),
            ("95th percentile", beside_plan(replays["p95"])),
            *summary.assumed_lines(loaded),
        ]
    )


def _show_tables(problem: js.Problem, found: Row, top: int | None) -> None:
    tasks, processors = {row["name"]: row for row in found["tasks"]}, processor_names_of(problem)
    steps = [tasks[step["name"]] | step for step in found["critical_path"]]
    # Of a long path, the tasks that take longest are shown.
    shown = {row["name"] for row in sorted(steps, key=lambda row: row["start"] - row["finish"])[:top]}
    path = [
        (row["name"], processors[row["processor"]], row["waits_for"], *_figures(row, "start", "finish"))
        for row in steps
        if row["name"] in shown
    ]
    title = f"The critical path, {counted(len(steps), 'task')}"
    title += f", of which the {len(path)} longest" if len(path) < len(steps) else ""
    _show(title, ("task", "processor", "waits for", "start", "finish"), path, 3)

    ranked = [
        (
            row["name"],
            row["machine"],
            f"{row['share']:.1%}",
            f"{row['critical']:.0%}",
            *_figures(row, "slack"),
        )
        for row in sorted(found["tasks"], key=lambda row: (-row["share"], row["slack"]))
    ]
    _show("Tasks that matter most", ("task", "machine", "share", "critical", "slack"), ranked, 2, top)
    machines = [(row["name"], f"{row['share']:.1%}") for row in found["machines"]]
    _show("Machines", ("machine", "share"), machines, 1, top)
    links = [(row["from"], row["to"], f"{row['share']:.1%}") for row in found["links"] if row["share"]]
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


def _figures(row: Row, *keys: str) -> list[str]:
    return [figure_text(row[key]) for key in keys]


def _show(title: str, header: Sequence[str], rows: Sequence[Any], words: int, top: int | None = None) -> None:
    """A table whose first `words` columns are text, and the others numbers."""
    terminal.say()
    terminal.say(title if rows else f"{title}: none is ever on the critical path")
    if rows:
        terminal.show_table([header, *rows[:top]], right=range(words, len(header)))
    if top and len(rows) > top:
        terminal.say(f"and {len(rows) - top} more; --top 0 shows all")
