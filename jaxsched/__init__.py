"""jaxsched decides which task runs on which machine, and when.

The names in `__all__` are the public interface. Whatever lies in a module with a leading underscore
may change.
"""

from jaxsched import generators, metrics
from jaxsched._heuristics.bounds import lower_bound
from jaxsched._heuristics.cpop import cpop
from jaxsched._heuristics.greedy import max_min, mct, min_min, sufferage
from jaxsched._heuristics.heft import heft
from jaxsched._heuristics.peft import peft
from jaxsched._model.check import check
from jaxsched._model.errors import InputError, InvalidScheduleError, NoScheduleError
from jaxsched._model.padding import stack, unstack
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._search.independent.gpals import gpals

__all__ = [
    "InputError",
    "InvalidScheduleError",
    "NoScheduleError",
    "Problem",
    "Result",
    "Schedule",
    "Solution",
    "check",
    "cpop",
    "generators",
    "gpals",
    "heft",
    "lower_bound",
    "max_min",
    "mct",
    "metrics",
    "min_min",
    "peft",
    "stack",
    "sufferage",
    "unstack",
]
