"""`jaxsched calibrate`."""

import functools
import pathlib
from collections.abc import Sequence
from typing import Annotated

import typer

import jaxsched as js
from jaxsched._apps.simulate.recorded import Fit, Recorded, calibrated
from jaxsched._cli import options, terminal
from jaxsched._cli.delivery import file_option
from jaxsched._io.platforms.processors import BYTES_A_SECOND
from jaxsched._io.text import json_text
from jaxsched._io.text.units import amount
from jaxsched._model.atomic import write_atomically
from jaxsched._model.byte_sizes import in_bytes
from jaxsched._model.display import figure_text


@functools.partial(options.reads_problems, without=options.OF_MACHINES)
def calibrate(
    runs: Annotated[list[pathlib.Path], typer.Argument(metavar="RUN...", help="Recorded runs to fit.")],
    reader: options.Reader,
    test: Annotated[
        list[pathlib.Path] | None,
        typer.Option(metavar="RUN", help="Another run, to predict. May be repeated."),
    ] = None,
    bandwidth: Annotated[
        str | None, typer.Option(metavar="B", help='If it is known, such as "1 Gbit/s".')
    ] = None,
    cores: Annotated[
        str | None, typer.Option(metavar="A,B", help="The cores of each machine, for runs that do not say.")
    ] = None,
    as_json: options.AsJson = False,
    output: Annotated[
        pathlib.Path | None,
        file_option("A platform file: the first run's machines, as fitted.", "--output", "-o"),
    ] = None,
) -> None:
    """Fit the engine's rate of starts, its overhead and the bandwidth to recorded runs."""
    rate = BYTES_A_SECOND if bandwidth is None else amount(bandwidth, "rate", "--bandwidth")
    machines = options.core_counts(cores) if cores else []
    options.check_outputs([output], [*runs, *(test or ()), *reader.files])
    recorded = {path: _recorded(reader, path, machines) for path in (*runs, *(test or ()))}
    fit = calibrated([recorded[path] for path in runs], rate, bandwidth is not None)
    rows = [
        {"file": str(path), "fitted": path in runs, "recorded": run.makespan}
        | {"before": run.predicted(0, 0, rate), "predicted": run.predicted(*fit[:3])}
        for path, run in recorded.items()
    ]
    if output:
        write_atomically(output, _platform(fit, recorded[runs[0]].cores).encode())
    if as_json:
        terminal.show_json(
            json_text.dump(
                {
                    "overhead": fit.overhead,
                    "start_rate": 1 / fit.spacing if fit.spacing else None,
                    "bandwidth": fit.bandwidth,
                    "runs": rows,
                }
            )
        )
    else:
        _show(fit, rows)


def _recorded(reader: options.Reader, path: pathlib.Path, machines: Sequence[int]) -> Recorded:
    loaded = reader.read(path, unlimited=True)
    if not loaded.workflow.recorded_makespan:
        raise js.InputError(
            f"{path} does not say how long the run took, as WfFormat and Nextflow's trace can"
        )
    if not (cores := loaded.workflow.recorded_machines or machines):
        raise js.InputError(f"{path} does not say what machines it ran on: give --cores, such as 16,16")
    return Recorded(loaded.problem, cores, loaded.workflow.recorded_makespan)


def _platform(fit: Fit, cores: Sequence[int]) -> str:
    top = f"version = 5\noverhead = {fit.overhead:.4g}\n"
    top += f"start_rate = {1 / fit.spacing:.4g}\n" if fit.spacing else ""
    top += f"bandwidth = {fit.bandwidth:g}\nport = {fit.bandwidth:g}\n"
    return top + "".join(
        f'\n[[machines]]\nname = "node-{at}"\ncores = {own}\n' for at, own in enumerate(cores)
    )


def _show(fit: Fit, rows: list[dict]) -> None:
    cells = [
        (
            row["file"],
            "fitted" if row["fitted"] else "predicted",
            f"{figure_text(row['recorded'])} s",
            *(f"{row[key] / row['recorded'] - 1:+.0%}" for key in ("before", "predicted")),
        )
        for row in rows
    ]
    terminal.show_table([("run", "", "recorded", "error before", "error after"), *cells], right=(2, 3, 4))
    terminal.say()
    terminal.show_table(
        [
            ("start rate", f"at most {1 / fit.spacing:.3g} tasks a second" if fit.spacing else "no limit"),
            ("overhead", f"{fit.overhead:.3g} s for each task"),
            ("bandwidth", f"{in_bytes(fit.bandwidth)}/s for each port"),
        ]
    )
