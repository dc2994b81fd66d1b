"""A problem's rules in the form that `Problem.create` takes, which is the inverse of `stating.py`."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsched._model.fields import OPTIONAL, machine_names_in
from jaxsched._model.resources import CORES
from jaxsched._model.rules.stating import LAG_KINDS

if TYPE_CHECKING:
    from jaxsched._model.problem import Problem


def rule_arguments(problem: "Problem") -> dict[str, Any]:
    """The optional fields that a problem without padding has. Tasks go by their numbers."""
    given = {name: getattr(problem, name) for name in OPTIONAL if getattr(problem, name) is not None}
    if problem.setups is not None and (problem.setups == problem.setups[0]).all():
        given["setups"] = problem.setups[0]
    if problem.holds is not None:
        given["holds"] = np.argwhere(problem.holds)
    if problem.same_order is not None:
        given["same_order"] = np.flatnonzero(problem.same_order)
    if lags := problem.lags:
        kinds = [LAG_KINDS[kind] for kind in 2 * lags.from_finish + lags.to_finish]
        given["lags"] = list(zip(lags.before, lags.after, kinds, lags.least, lags.most, strict=True))
        # A file has no word for minus infinity, so such a lag is told from its other end.
        given["lags"] = [
            row if row[3] > -np.inf else (row[1], row[0], row[2][::-1], -row[4], np.inf)
            for row in given["lags"]
            if row[3:] != (-np.inf, np.inf)
        ]
    if closed := problem.closed:
        given["closed"], machines = {}, machine_names_in(problem) or range(len(problem.rent))
        for resource, amount in closed.amount.items():
            for at in np.flatnonzero(amount):
                name = resource if closed.machine[at] < 0 else str(machines[closed.machine[at]])
                row = closed.begins[at], closed.ends[at], amount[at], closed.every[at]
                given["closed"].setdefault(name, []).append(row)
    if modes := problem.modes:
        given["modes"] = [
            (
                at[0],
                modes.times[at],
                {name: need[at] for name, need in modes.needs.items() if need[at]} | {CORES: modes.cores[at]},
                np.flatnonzero(modes.holds[at]).tolist(),
            )
            for at in map(tuple, np.argwhere((modes.times < np.inf).any(axis=2)))
        ]
    return given


def without_filler(problem: "Problem") -> "Problem":
    """A problem whose tasks and processors are all real, without the rules that stacking has added."""
    changes: dict[str, Any] = {
        name: None
        for name, field in OPTIONAL.items()
        if not {*"fj"} & {*field.shapes[0]} and np.all(getattr(problem, name) == field.default)
    }
    if "job" in changes:
        changes |= dict.fromkeys(("job_weight", "job_release", "job_due"))
    if "family" in changes:
        changes |= dict.fromkeys(("setups", "first_setup"))
    for name, axis, is_real in (
        ("lags", "l", lambda lags: lags.before != lags.after),
        ("closed", "c", lambda closed: closed.begins < closed.ends),
        ("modes", "w", lambda modes: (modes.times < np.inf).any(axis=(0, 2))),
    ):
        if record := getattr(problem, name):
            real = np.flatnonzero(is_real(record))
            changes[name] = record._taken(axis, real) if len(real) else None
    return dataclasses.replace(problem, **changes)
