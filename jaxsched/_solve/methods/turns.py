"""A search within a search: of a changed request, for a share of the time."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsched._model.schedule import Schedule
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.methods.method import Method, first_fit
from jaxsched._timing.cores import with_cores


def take_turn(
    incumbent: Incumbent, methods: Sequence[Method], share: float, **changes: Any
) -> tuple[Schedule | None, Schedule | None]:
    """Searches a changed request for a share of the time left. Returns its plan as promised and as run."""
    request, clock, leader = incumbent.request, incumbent.request.clock, incumbent.leader
    if leader and (incumbent.optimal or request.out_of_time):
        return None, None
    generations = request.generations and math.ceil(
        share * max(request.generations - len(incumbent.history), 0)
    )
    changed = dataclasses.replace(
        request,
        clock=clock.lap(),
        seconds=share * max(request.seconds - clock.seconds, 1e-9),
        generations=generations,
        initial=[leader] if leader else [],
        progress=lambda done, best: request.progress(clock.seconds / request.seconds, incumbent.value),
        **changes,
    )
    own, run = Incumbent(changed.by_site()), None
    if changed.problem.times is request.problem.times or request.problem._ports:
        own.raise_bound(incumbent.bound)
    try:
        first_fit(methods, own.request).run(own)
    finally:
        before = incumbent.value
        if own.leader:
            plan = with_cores(changed.problem, own.leader) if own.request.whole else own.leader
            run = incumbent.offer(plan)
            if request.problem._ports and not changed.problem._ports:
                incumbent.offer_sites(plan)
        is_same = (
            changed.problem._ports and changed.objective is request.objective and not request.constrained
        )
        history = np.minimum(own.history, before) if is_same else [before] * len(own.history)
        incumbent.record(own.evaluations, history, device=own.device)
    return own.leader, run
