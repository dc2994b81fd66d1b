"""jaxsched decides which task runs on which machine, and when.

The names in `__all__` are the public interface. Whatever lies in a module with a leading underscore
may change.
"""

from jaxsched import generators, metrics, operators
from jaxsched._apps.invest.invest import invest
from jaxsched._apps.replan.replan import replan
from jaxsched._bounds.makespan import lower_bound
from jaxsched._gradients.makespan import makespan
from jaxsched._gradients.relaxed import relaxed_makespan
from jaxsched._heuristics.cpop import cpop
from jaxsched._heuristics.greedy import max_min, mct, min_min, sufferage
from jaxsched._heuristics.heft import evaluate, heft, upward_rank
from jaxsched._heuristics.peft import peft
from jaxsched._io.problems.networkx_graphs import to_networkx
from jaxsched._io.reading import from_networkx, read
from jaxsched._io.schedules.pandas import to_pandas
from jaxsched._io.schedules.read import read_schedule
from jaxsched._io.writing import write
from jaxsched._model.check import check
from jaxsched._model.errors import InputError, InvalidScheduleError, NoScheduleError
from jaxsched._model.front import Front
from jaxsched._model.padding import stack, unstack
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives.money import cost, energy
from jaxsched._plot.convergence import plot_convergence
from jaxsched._plot.front import plot_front
from jaxsched._plot.gantt import plot_gantt
from jaxsched._plot.graph import plot_graph
from jaxsched._search.config import Config
from jaxsched._search.evolve import evolve, init, step
from jaxsched._search.fronts.dbea import dbea
from jaxsched._search.fronts.pareto import pareto
from jaxsched._search.independent.gpals import gpals
from jaxsched._search.loop import State
from jaxsched._search.memetic import memetic
from jaxsched._solve.solve import solve

__all__ = [
    "Config",
    "Front",
    "InputError",
    "InvalidScheduleError",
    "NoScheduleError",
    "Problem",
    "Result",
    "Schedule",
    "Solution",
    "State",
    "check",
    "cost",
    "cpop",
    "dbea",
    "energy",
    "evaluate",
    "evolve",
    "from_networkx",
    "generators",
    "gpals",
    "heft",
    "init",
    "invest",
    "lower_bound",
    "makespan",
    "max_min",
    "mct",
    "memetic",
    "metrics",
    "min_min",
    "operators",
    "pareto",
    "peft",
    "plot_convergence",
    "plot_front",
    "plot_gantt",
    "plot_graph",
    "read",
    "read_schedule",
    "relaxed_makespan",
    "replan",
    "solve",
    "stack",
    "step",
    "sufferage",
    "to_networkx",
    "to_pandas",
    "unstack",
    "upward_rank",
    "write",
]
