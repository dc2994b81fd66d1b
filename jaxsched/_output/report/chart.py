"""The numbers from which `chart.js` draws the Gantt chart and the resources beneath it."""

from typing import Any

import numpy as np

from jaxsched._model.display import machine_names_of, task_names_of, task_titles_of
from jaxsched._objectives.reasons import Reasons
from jaxsched._plot.axis import tick_levels, title_of
from jaxsched._plot.rows import Rows, absences_of, colours_of, marks_of, numbered_groups
from jaxsched._plot.usage import amount_text, shown_usages
from jaxsched._timing.waits import critical_path

_MOST_TICKS, _MOST_STEPS, _MOST_MARKS = 2000, 4000, 40_000
# Beyond this many tasks, the cause of each one's start would make the page too large.
_MOST_CAUSES = 20_000
_DIGITS = 7


def chart_data(reasons: Reasons) -> dict[str, Any]:
    """Times are shares of the makespan. Each text stands once in `texts`, and elsewhere as its index."""
    problem, plan, texts = reasons.problem, reasons.plan, dict[str, int]()
    span, tasks, scale = plan.makespan or 1.0, range(len(plan.start)), problem.timescale

    def shares(times: Any) -> list[float]:
        return (np.asarray(times) / span).round(_DIGITS).tolist()

    def indices(words: Any) -> list[int]:
        return [texts.setdefault(word, len(texts)) for word in words]

    def view(rows: Rows) -> dict[str, Any]:
        marks = {
            name: [row[:_MOST_MARKS].tolist(), shares(left[:_MOST_MARKS]), shares(right[:_MOST_MARKS])]
            for name, (row, left, right) in marks_of(problem, plan, rows).items()
        }
        bars = {key: getattr(rows, key).tolist() for key in ("section", "task", "top", "bottom")}
        return bars | {"names": indices(rows.names), "marks": marks}

    factor, unit = scale.display(span) if scale else (1.0, "")
    (groups, group), machines = (
        numbered_groups(problem),
        np.array(machine_names_of(problem), object)[plan.processor],
    )
    data = {
        "title": indices(task_titles_of(problem)),
        "name": indices(task_names_of(problem)),
        "machine": indices(machines) if problem.cores.any() else None,
        "group": group.tolist(),
        "groups": groups,
        "colours": (255 * colours_of(max(len(groups), len({*machines})))).astype(int).tolist(),
        "start": shares(plan.start),
        "finish": shares(plan.finish),
        "length": span * factor,
        "unit": unit,
        "critical": critical_path(problem, plan),
        "cause": indices(reasons.step(task).words for task in tasks) if len(tasks) <= _MOST_CAUSES else None,
        "views": {
            "machine": view(Rows.by_machine(problem, plan)),
            "activity": view(Rows.by_activity(problem, plan)),
        },
        "axis": title_of(problem, span),
        "ticks": [[shares(times), labels] for times, labels in tick_levels(problem, span, _MOST_TICKS)],
        "strips": [],
    }
    if scale and scale.start:
        data["dates"] = [indices(scale.date_texts(plan.start)), indices(scale.date_texts(plan.finish, True))]
    for usage in shown_usages(problem, plan):
        name, held, there = usage.resource.name, usage.held.sum(axis=0), usage.resource.capacity.sum()
        top = there if there < np.inf else held.max() or 1.0
        # Of steps that lie too close to be told apart, the highest is kept.
        first = np.arange(0, len(held), -(-len(held) // _MOST_STEPS))
        strip = {"name": name, "top": amount_text(top), "is_limit": bool(there < np.inf)}
        strip["held"] = [
            shares(usage.moments[first]),
            (np.maximum.reduceat(held, first) / top).round(4).tolist(),
        ]
        if away := absences_of(problem, name, span):
            strip["there"] = [shares(away[0][:_MOST_STEPS]), (away[1][:_MOST_STEPS] / top).round(4).tolist()]
        data["strips"].append(strip)
    return data | {"texts": [*texts]}
