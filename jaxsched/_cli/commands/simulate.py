"""`jaxsched simulate`."""

import pathlib
from typing import Annotated, Any

import numpy as np
import typer

import jaxsched as js
from jaxsched._cli import options, summary, terminal
from jaxsched._cli.delivery import Delivery, Gantt, Outputs
from jaxsched._io.problems.tables import amounts_of
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.write import rows_of
from jaxsched._io.text import decimals, json_text, sheet
from jaxsched._io.text.source import blamed_on
from jaxsched._model.display import task_names_of
from jaxsched._objectives.limits import TIME_ROUNDING

_DEFAULT_SAMPLES, _MOST_SAMPLES, _TASKS_SHOWN = 200, 100_000, 10
_QUANTILES = {"p5": ("5th percentile", 5), "median": ("median", 50), "p95": ("95th percentile", 95)}


@options.reads_problems
def simulate(
    file: options.ProblemFile,
    schedule: Annotated[
        pathlib.Path, typer.Argument(metavar="PLAN", help="In JSON or CSV, as solve writes.")
    ],
    reader: options.Reader,
    noise: Annotated[
        str | None,
        typer.Option(
            metavar="S", help="How much run times vary, such as 0.3; or a CSV file with task,noise."
        ),
    ] = None,
    run: Annotated[
        list[pathlib.Path] | None,
        typer.Option(metavar="FILE", help="A recorded run, to fit the noise from. Give two or more."),
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=_MOST_SAMPLES, help=f"Runs with noise; {_DEFAULT_SAMPLES} by default."
        ),
    ] = None,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="T", help='Give the chance of ending by this time, such as "90 min".'),
    ] = None,
    start_rate: options.StartRate = None,
    seed: Annotated[int, typer.Option(metavar="K", min=0, help="Seeds the noise.")] = 0,
    as_json: options.AsJson = False,
    output: Outputs = None,
    gantt: Gantt = None,
) -> None:
    """Run a plan as it would really go: with transfers that share links, and run times that vary."""
    if noise is not None and run:
        raise js.InputError("--noise and --run both say how much run times vary: give one")
    if samples and noise is None and not run:
        raise js.InputError("without --noise or --run, all --samples would be the same")
    delivery = Delivery(as_json, output or [], gantt)
    delivery.check([file, schedule, *reader.files, *(run or ()), *([pathlib.Path(noise)] if noise else [])])
    loaded = reader.read(file)
    problem, latest = loaded.problem, options.time_of(loaded, deadline, "--deadline")
    rate = options.rate_of(loaded, start_rate)
    try:
        given = js.read_schedule(schedule, problem)
        exact = js.simulate(problem, given, start_rate=rate)
    except js.InvalidScheduleError as error:
        raise js.InputError(f"{schedule}: {error}") from None
    spread = (
        js.fit_noise(problem, [reader.read(one, quiet=True).problem for one in run])
        if run
        else _noise(problem, noise)
    )
    runs = (
        exact
        if spread is None
        else js.simulate(
            problem, given, key=seed, noise=spread, samples=samples or _DEFAULT_SAMPLES, start_rate=rate
        )
    )
    found = _findings(problem, given, exact, runs, spread, latest)

    def show() -> None:
        if as_json:
            terminal.show_json(json_text.dump(found | summary.notes(loaded)))
        else:
            _show(loaded, found)

    delivery.send(loaded, exact, show, print, ())


def _noise(problem: js.Problem, given: str | None) -> Any:
    if given is None or decimals.is_number(given.removesuffix("%")):
        return given and float(given.removesuffix("%").replace(",", ".")) / (
            100 if given.endswith("%") else 1
        )
    with blamed_on(given):
        return amounts_of(sheet.load(given), list(task_names_of(problem)), "noise")


def _findings(
    problem: js.Problem,
    given: js.Schedule,
    exact: js.Schedule,
    runs: js.Schedule,
    noise: Any,
    deadline: float | None,
) -> dict[str, Any]:
    found: dict[str, Any] = {"makespan": float(exact.makespan), "promised": float(given.makespan)}
    makespans, rows = np.atleast_1d(runs.makespan), rows_of(problem, exact)
    if noise is not None:
        found |= {"samples": len(makespans), "mean": float(makespans.mean())}
        found |= {key: float(np.percentile(makespans, percent)) for key, (_, percent) in _QUANTILES.items()}
    if deadline is not None:
        found |= {"deadline": deadline, "chance": float(np.mean(makespans <= deadline * (1 + TIME_ROUNDING)))}
    noises, critical = (
        np.broadcast_to(0.0 if noise is None else noise, len(rows)),
        js.criticality(problem, runs),
    )
    for row, own, share in zip(rows, noises.tolist(), critical.tolist(), strict=True):
        row |= {"noise": own, "critical": share}
    return found | {"tasks": rows}


def _show(loaded: Loaded, found: dict[str, Any]) -> None:
    def beside_plan(time: float) -> str:
        change = f" ({time / found['promised'] - 1:+.1%} on the plan)" if found["promised"] else ""
        return summary.time_text(loaded, time) + change

    lines = [summary.size_line(loaded), ("the plan says", summary.time_text(loaded, found["promised"]))]
    lines += [("simulated", beside_plan(found["makespan"])), *summary.port_lines(loaded, always=True)]
    if "samples" in found:
        noises = [row["noise"] for row in found["tasks"]]
        span = " to ".join(dict.fromkeys(f"{noise:.2g}" for noise in (min(noises), max(noises))))
        lines.append(("with noise", f"{found['samples']:,} runs, with a noise of {span}"))
        lines += [(title, beside_plan(found[key])) for key, (title, _) in _QUANTILES.items()]
    if "chance" in found:
        verdict = (
            f"met in {found['chance']:.1%} of the runs"
            if "samples" in found
            else "met"
            if found["chance"]
            else "missed"
        )
        lines.append(("deadline", f"{summary.time_text(loaded, found['deadline'])}: {verdict}"))
    terminal.show_table([*lines, *summary.assumed_lines(loaded)])
    if "samples" in found:
        ranked = sorted(found["tasks"], key=lambda row: (-row["critical"], row["start"] - row["finish"]))
        rows = [(row["name"], row["machine"], f"{row['critical']:.0%}") for row in ranked if row["critical"]]
        terminal.say()
        terminal.show_table([("task", "machine", "critical"), *rows[:_TASKS_SHOWN]], right=[2])
