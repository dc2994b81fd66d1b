"""What a method of `solve` is."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from jaxsched._model.errors import InputError
from jaxsched._model.features import refusal
from jaxsched._objectives.objective import OBJECTIVES, objective_of
from jaxsched._objectives.quantile import Quantile
from jaxsched._objectives.weighted import WeightedTardiness
from jaxsched._objectives.weighted_sum import WeightedSum
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.request import Request, named_feature, objective_feature

ANY_OBJECTIVE = (
    *map(objective_feature, (*OBJECTIVES.values(), objective_of(lambda: None))),
    *(named_feature(kind.name) for kind in (WeightedTardiness, WeightedSum, Quantile)),
)


class Method(NamedTuple):
    """A way to find plans.

    Attributes:
        run: offers its plans to the incumbent, whose request it reads.
        features: those of `Request.features` that it handles. It refuses any other, and so every new one.
        reasons: its own words for some refusals.
        suits: whether "auto" should take it for a request that it handles.
    """

    name: str
    run: Callable[[Incumbent], None]
    features: Collection[str]
    reasons: Mapping[str, str] = {}
    suits: Callable[[Request], bool] = lambda request: True

    def refusal(self, request: Request) -> str | None:
        return refusal(f'the method "{self.name}"', request.features, self.features, self.reasons)


def first_fit(methods: Sequence[Method], request: Request) -> Method:
    """The first that handles and suits the request. If none does, raises the last one's refusal."""
    for method in methods:
        if not (reason := method.refusal(request)) and method.suits(request):
            return method
    raise InputError(reason)
