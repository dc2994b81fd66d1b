"""The schedulers that need no search, as methods of `solve`."""

from collections.abc import Callable

from jaxsched._heuristics.heft import heft
from jaxsched._model.entry_points import RULES, SUPPORT
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Schedule
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method
from jaxsched._solve.request import CONFIG, INITIAL, LIMITS, PAPER_CONFIG
from jaxsched._solve.starts import heft_plan, run_once

# Their one plan is rated by any objective and limits, and no search is there to be configured.
_FEATURES = *SUPPORT["heft"].handled, *ANY_OBJECTIVE, LIMITS, INITIAL, CONFIG, PAPER_CONFIG


def one_pass(scheduler: Callable[[Problem], Schedule]) -> Method:
    """The method that returns this jitted scheduler's own schedule."""

    def run(incumbent: Incumbent) -> None:
        reference = heft_plan(incumbent)
        incumbent.offer_replayed(reference if scheduler is heft else run_once(incumbent.request, scheduler))
        incumbent.record(evaluations=1, search=scheduler.__name__)

    # The rules that mind the bill have a decoder of their own.
    unknown = RULES[1:] if scheduler.__name__ not in SUPPORT else ()
    return Method(scheduler.__name__, run, [one for one in _FEATURES if one not in unknown])
