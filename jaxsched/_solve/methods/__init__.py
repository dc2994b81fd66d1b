"""The methods of `solve`. Each name stands for the first of its methods that fits a request."""

from collections.abc import Sequence

from jaxsched._heuristics.cost_aware import cheapest_first, cost_weighted
from jaxsched._heuristics.cpop import cpop
from jaxsched._heuristics.greedy import max_min, mct, min_min, sufferage
from jaxsched._heuristics.heft import heft
from jaxsched._heuristics.peft import peft
from jaxsched._solve.methods.core import CORE_SEARCH
from jaxsched._solve.methods.independent import GPALS
from jaxsched._solve.methods.memetic import MEMETIC, PAPER
from jaxsched._solve.methods.method import Method
from jaxsched._solve.methods.one_pass import one_pass

_SCHEDULERS = heft, cpop, peft, mct, min_min, max_min, sufferage, cheapest_first, cost_weighted
METHODS: dict[str, Sequence[Method]] = {
    "auto": (MEMETIC, CORE_SEARCH),
    **{method.name: (method,) for method in (PAPER, *map(one_pass, _SCHEDULERS), *GPALS)},
}
