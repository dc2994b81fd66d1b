"""The process in which CP-SAT runs: `python -m jaxsched._exact.worker`. `process.py` is the other side.

It reads pickles of `(statement, workers)`, each followed by any number of `Cutoff`s. It writes bounds, plans
and clashes, and `None` when it has no more to say of a statement.
"""

import functools
import math
import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from ortools.sat.python import cp_model

from jaxsched._exact.first_plan import by_groups
from jaxsched._exact.model import Model
from jaxsched._exact.statement import Clash, Cutoff, Statement

# A search begins again for a lower cut-off only once it has had its share of the time so far.
_LEAST_SECONDS, _SHARE = 0.2, 0.5
_SECONDS_FOR_A_TRIAL = 0.3

Say = Callable[[Any], None]


class _Reporter(cp_model.CpSolverSolutionCallback):
    def __init__(self, model: Model, say: Say) -> None:
        super().__init__()
        self._model, self._say = model, say
        self.least = math.inf

    def on_solution_callback(self) -> None:
        self._say(found := self._model.found(self))
        self.least = found.value


def _solver(workers: int, seconds: float = 1e9) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = workers, seconds
    solver.parameters.catch_sigint_signal = False
    if workers == 1:
        # The linear relaxation of a schedule says little, and takes most of a lone worker's time.
        solver.parameters.linearization_level = 0
    return solver


def _prove(problem: Statement, workers: int, inbox: "queue.Queue[Any]", say: Say) -> None:
    """Searches under the latest cut-off until there is nothing left under it."""
    began, cutoff = time.monotonic(), inbox.get()
    if (
        cutoff.value is None
        and inbox.empty()
        and (first := by_groups(problem, functools.partial(_solver, workers)))
    ):
        say(first)
    while True:
        while not inbox.empty():
            cutoff = inbox.get()
        is_length = cutoff.value is not None and problem.makespan > 0
        model = Model(
            problem,
            max(min(problem.horizon, cutoff.value // problem.makespan), 0) if is_length else problem.horizon,
        )
        if cutoff.value is not None:
            model.cp.add(model.objective <= cutoff.value)
            model.hint(cutoff.plan)
        model.cp.minimize(model.objective)
        status, solver = _search(model, workers, cutoff, inbox, say, time.monotonic() - began)
        if status == cp_model.OPTIMAL:
            return say(solver.value(model.objective))
        if status == cp_model.INFEASIBLE:
            return _explain(problem, say) if cutoff.value is None else say(cutoff.value + 1)
        if inbox.empty():
            return


def _search(
    model: Model, workers: int, cutoff: Cutoff, inbox: "queue.Queue[Any]", say: Say, spent: float
) -> tuple[Any, Any]:
    solver, reporter, is_over = _solver(workers), _Reporter(model, say), threading.Event()
    solver.best_bound_callback = lambda bound: say(
        int(bound if cutoff.value is None else min(bound, cutoff.value + 1))
    )

    def watch() -> None:
        is_over.wait(max(_LEAST_SECONDS, _SHARE * spent))
        while not is_over.wait(0.01):
            # A plan that this search has found comes back as a cut-off, which tells it nothing.
            if not inbox.empty() and inbox.queue[-1].value < reporter.least - 1:
                solver.stop_search()

    (watcher := threading.Thread(target=watch)).start()
    status = solver.solve(model.cp, reporter)
    is_over.set()
    watcher.join()
    return status, solver


def _explain(problem: Statement, say: Say) -> None:
    """Drops ever smaller sets of limits for as long as the rest still clash."""
    names = list(dict.fromkeys(one.name for one in problem.limits)) + [one.name for one in problem.stocks]
    say(Clash(names, False, 0))
    size, is_smallest = len(names), True
    while size:
        at = 0
        while at < len(names):
            rest = names[:at] + names[at + size :]
            status = _solver(1, _SECONDS_FOR_A_TRIAL).solve(Model(problem, problem.horizon, rest).cp)
            if status == cp_model.INFEASIBLE:
                say(Clash(names := rest, False, 0))
            else:
                at, is_smallest = at + size, is_smallest and (size > 1 or status != cp_model.UNKNOWN)
        size = size // 2 if size < 4 else min(size // 2, len(names))
    say(Clash(names, is_smallest, 0))
    model, solver = Model(problem, problem.horizon, names, gives=True), _solver(1, 5 * _SECONDS_FOR_A_TRIAL)
    model.cp.minimize(model.objective)
    if solver.solve(model.cp) in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        say(Clash(names, is_smallest, int(solver.best_objective_bound)))


def main() -> None:
    # Nothing that a library prints may get among the pickles.
    channel, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)
    tasks: queue.Queue[Any] = queue.Queue()

    def say(message: Any) -> None:
        with lock:
            pickle.dump(message, channel)
            channel.flush()

    def listen() -> None:
        inbox: queue.Queue[Any] = queue.Queue()
        try:
            while True:
                if isinstance(message := pickle.load(sys.stdin.buffer), Cutoff):
                    inbox.put(message)
                else:
                    tasks.put((*message, inbox := queue.Queue()))
        finally:
            # The process that asked has ended.
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            statement, workers, inbox = tasks.get()
            _prove(statement, workers, inbox, say)
            say(None)
    finally:
        # A fault must end the process, which would else wait for its threads.
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    main()
