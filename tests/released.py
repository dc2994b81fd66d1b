"""What a release promises: its interface, and the files that it stored.

With a release installed, `python tests/released.py FOLDER` records them.
"""

import dataclasses
import inspect
import json
import pathlib
import sys

import jax
import numpy as np
import typer

import jaxsched as js
from jaxsched._cli.program import app

PLATFORM = """version = 1
bandwidth = "1 Gbit/s"
latency = "2 ms"

[[machines]]
name = "desk"
cores = 2
memory = "8 GB"
power = "45 W"

[[machines]]
name = "cloud"
count = 2
speed = 3
rent = "0.36/h"
billing_period = "1 min"

[[links]]
between = ["desk", "cloud*"]
bandwidth = "100 Mbit/s"
transfer_price = "0.09/GB"
"""


def graph(edges=True):
    """Whole numbers, so that few results hang on a rounding."""
    rng = np.random.default_rng(13)
    pairs = np.sort(rng.integers(30, size=(50 * edges, 2)), axis=1)
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    return js.Problem.create(
        rng.integers(5, 60, (30, 4)),
        np.column_stack([pairs, rng.integers(0, 40, len(pairs))]),
        bandwidth=2,
        latency=1,
        release=rng.integers(0, 9, 30) * edges,
        available=[0, 3, 0, 0],
        due=np.where(np.arange(30) % 9, np.inf, 400),
        machine=[0, 0, 1, 2],
        price=[1, 1, 2, 0],
        rent=[0, 1, 3],
        billing_period=[0, 0, 32],
        transfer_price=0.25,
        power=[3, 3, 1, 2],
        idle_power=[1, 0, 1],
        task_names=[f"tâche {task}" for task in range(30)],
        name="released",
    )


GRAPH, BAG, KEY = graph(), graph(edges=False), jax.random.key(1)
SMALL = js.Config(population=4, generations=6)
PAPER = js.Config.paper(population=16, generations=4)
# The searches that keep a checkpoint. With a config, or for these methods, no result follows the cores.
SEARCHES = {
    "default": (GRAPH, {"config": SMALL}),
    "paper": (GRAPH, {"config": PAPER}),
    "priced": (BAG, {}),
    "gpals": (BAG, {"method": "gpals"}),
    "cost": (GRAPH, {"deadline": 260}),
}
ONE_PASS = "heft cpop peft mct min_min max_min sufferage cheapest_first cost_weighted".split()  # noqa: SIM905


def interface():
    """For each public function and command, its parameters; for each class, its attributes too."""

    def parameters(function):
        def default(value):
            if value is inspect.Parameter.empty:
                return "required"
            return repr(value) if type(value) in (bool, int, float, str, tuple, type(None)) else "an object"

        given = inspect.signature(function).parameters.values()
        return [f"{p.name} {p.kind.name} {default(p.default)}" for p in given if not p.name.startswith("_")]

    names = {}
    for module in js, js.generators, js.metrics, js.operators:
        for name in module.__all__ + [f"dtlz{n}" for n in range(1, 5) if module is js.generators]:
            thing, title = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(thing):
                fields = (
                    [f.name for f in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
                )
                for member in sorted({*dir(thing), *fields} - set(dir(ValueError))):
                    if not member.startswith("_"):
                        value = getattr(thing, member, None)
                        names[f"{title}.{member}"] = parameters(value) if inspect.isroutine(value) else []
            if callable(thing) and thing not in (js.InputError, js.InvalidScheduleError, js.Problem):
                names[title] = parameters(thing)
    program = typer.main.get_command(app)
    for name, command in {"": program, **program.commands}.items():
        names[f"jaxsched {name}"] = [
            f"{flag} {'POSITIONAL_ONLY' if p.param_type_name == 'argument' else 'KEYWORD_ONLY'} "
            + ("required" if p.required else repr(p.default))
            for p in command.params
            for flag in p.opts
            if "completion" not in flag
        ]
    return names


def stop_halfway(share, best):
    if share >= 0.5:
        raise KeyboardInterrupt


def record(folder):
    def write_json(name, rows):
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items())
        (folder / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")

    write_json("interface.json", interface())
    solution = js.solve(GRAPH, method="heft")
    js.write(GRAPH, folder / "problem.json")
    js.write(GRAPH, folder / "problem.dot")
    js.write(GRAPH, folder / "schedule.json", solution)
    js.write(GRAPH, folder / "schedule.csv", solution)
    (folder / "platform.toml").write_text(PLATFORM)
    workflow = js.read(folder.parent / "workflow.json", platform=folder / "platform.toml")
    js.write(workflow, folder / "on_platform.json")
    for name, (problem, options) in SEARCHES.items():
        js.solve(
            problem, generations=16, checkpoint=folder / f"{name}.npz", _progress=stop_halfway, **options
        )


if __name__ == "__main__":
    record(pathlib.Path(sys.argv[1]))
