"""Objectives with numbers of their own, for `solve`, `Config` and `pareto`."""

from jaxsched._objectives.quantile import quantile
from jaxsched._objectives.weighted import flow_time, weighted_tardiness
from jaxsched._objectives.weighted_sum import weighted_sum

__all__ = ["flow_time", "quantile", "weighted_sum", "weighted_tardiness"]
