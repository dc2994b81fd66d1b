from . import env, generators, metrics, objectives, operators
from ._apps.explain.explain import Explanation, explain
from ._apps.invest.invest import invest
from ._apps.learning.features import features
from ._apps.learning.regret import regret
from ._apps.replan.changes import Change, Replanned
from ._apps.replan.replan import replan
from ._apps.simulate.recorded import fit_noise
from ._apps.simulate.simulate import criticality, simulate
from ._apps.size.size import size
from ._backend.cache import enable_cache
from ._bounds.makespan import lower_bound
from ._evolve.config import Config
from ._evolve.evolve import decode, evolve, init, step
from ._evolve.fronts.dbea import dbea
from ._evolve.fronts.pareto import pareto
from ._evolve.genetic.paper import paper_schedule
from ._evolve.independent.gpals import gpals
from ._evolve.loop import State
from ._evolve.memetic import memetic
from ._gradients.makespan import makespan
from ._gradients.relaxed import relaxed_makespan
from ._heuristics.cpop import cpop
from ._heuristics.greedy import max_min, mct, min_min, sufferage
from ._heuristics.heft import evaluate, heft, upward_rank
from ._heuristics.peft import peft
from ._io.problems.networkx_graphs import to_networkx
from ._io.reading import from_networkx, read
from ._io.schedules.pandas import to_pandas
from ._io.schedules.read import read_schedule
from ._model.check import check
from ._model.errors import InputError, InvalidScheduleError, NoScheduleError
from ._model.front import Front
from ._model.problem import Problem
from ._model.schedule import Result, Schedule, Solution
from ._model.sizing import Size, Sizing
from ._model.stacking import pad, stack, unstack
from ._model.timescale import Timescale
from ._objectives.money import cost, energy
from ._output.report.page import report
from ._output.writing import write
from ._plot.convergence import plot_convergence
from ._plot.front import plot_front
from ._plot.gantt import plot_gantt
from ._plot.graph import plot_graph
from ._plot.sizes import plot_sizes
from ._solve.solve import solve

__all__ = [
    "Change",
    "Config",
    "Explanation",
    "Front",
    "InputError",
    "InvalidScheduleError",
    "NoScheduleError",
    "Problem",
    "Replanned",
    "Result",
    "Schedule",
    "Size",
    "Sizing",
    "Solution",
    "State",
    "Timescale",
    "check",
    "cost",
    "cpop",
    "criticality",
    "dbea",
    "decode",
    "enable_cache",
    "energy",
    "env",
    "evaluate",
    "evolve",
    "explain",
    "features",
    "fit_noise",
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
    "objectives",
    "operators",
    "pad",
    "paper_schedule",
    "pareto",
    "peft",
    "plot_convergence",
    "plot_front",
    "plot_gantt",
    "plot_graph",
    "plot_sizes",
    "read",
    "read_schedule",
    "regret",
    "relaxed_makespan",
    "replan",
    "report",
    "simulate",
    "size",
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
