"""Machines that are lost, and machines or pools that are down for a while."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxsched._apps.replan.progress import Past
from jaxsched._model.display import machine_names_of, processor_names_of
from jaxsched._model.errors import InputError
from jaxsched._model.fields import as_floats, machine_names_in
from jaxsched._model.problem import Problem
from jaxsched._model.rules.arguments import rule_arguments
from jaxsched._model.rules.modes import in_modes
from jaxsched._model.rules.names import Names

Spans = dict[str, list[tuple[float, float]]]


def lost_processors(problem: Problem, lost: Any) -> tuple[int, ...]:
    """A name is that of a processor or of a machine, and a number the index of a processor."""
    names, machines = processor_names_of(problem), machine_names_of(problem)
    indices, found = Names("processor", len(names)), set()
    for one in lost if isinstance(lost, Iterable) and not isinstance(lost, str) else [lost]:
        one = one.item() if hasattr(one, "item") else one
        own = [at for at, name in enumerate(problem.processor_names or ()) if name == one]
        own = own or [at for at, name in enumerate(machines) if name == one and problem.machine_names]
        if not own and (isinstance(one, bool) or indices.get(one) is None):
            known = ", ".join([*dict.fromkeys(machines if problem.machine_names else names)][:12])
            raise InputError(
                f"there is no machine or processor {one!r} to lose: name one, such as {known}, or give "
                f"processors by their indices, 0 to {len(names) - 1}"
            )
        found |= {*own} or {indices.find(one, "lost")}
    return tuple(sorted(found))


def spans_of(down: Any, now: float) -> Spans:
    """For each name, one time means from now until then."""
    if not isinstance(down, Mapping):
        raise InputError(f'down is {down!r}, but must read like {{"saw": (16, 24)}}')
    spans: Spans = {}
    for name, given in down.items():
        rows = as_floats(f"down[{name!r}]", given if np.ndim(given) else [now, given])
        if rows.size % 2 or rows.ndim > 2 or (rows.size and rows.shape[-1] != 2):
            raise InputError(f"down[{name!r}] is {given!r}, but must be (from, until), or a list of such")
        spans[str(name)] = [
            (begins, ends) for begins, ends in rows.reshape(-1, 2).tolist() if not ends <= now
        ]
    return spans


def with_outages(problem: Problem, down: Spans) -> Problem:
    if not any(down.values()):
        return problem
    closed = rule_arguments(problem).get("closed", {})
    return problem.replace(
        closed=closed | {name: [*closed.get(name, ()), *own] for name, own in down.items()}
    )


def interrupted(problem: Problem, past: Past, down: Spans) -> Past:
    """A running task that meets an outage pauses if it may, and else runs again."""
    chosen, machines = (
        in_modes(problem, past.mode),
        Names("machine", len(problem.rent), machine_names_in(problem)),
    )
    finish, again = past.finish.copy(), past.again.copy()
    pauses = np.zeros(len(finish), bool) if problem.pauses is None else problem.pauses > 0
    for begins, ends, name in sorted((*span, name) for name, own in down.items() for span in own):
        if (machine := machines.get(name)) is None:
            uses = chosen.needs.get(name, 0) > 0
        else:
            uses = problem.machine[past.processor] == machine
            uses |= chosen.holds is not None and chosen.holds[:, machine] > 0
        meets = past.stays & uses & (finish > max(begins, past.now))
        again |= meets & ~(pauses & (ends < np.inf))
        finish[meets & ~again] += ends - max(begins, past.now)
    return past._replace(finish=finish, again=again, stays=past.stays & ~again)
