"""The page's text. Every word from a user passes through `_text`, or reaches the script as JSON."""

import base64
import hashlib
import html
import importlib.resources
import json
from collections.abc import Iterable, Iterator, Sequence

from jaxsched._apps.explain.explain import Explanation, explained, objective_in
from jaxsched._model.display import (
    moment_text,
    plan_of,
    printable,
    single,
    task_names_of,
    task_titles_of,
    time_text,
)
from jaxsched._model.features import require_support
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule, Solution
from jaxsched._objectives.reasons import Reasons
from jaxsched._objectives.wording import answer_of, objective_text, objective_words
from jaxsched._output.report.chart import chart_data

_MOST_SHARES, _MOST_ROWS = 8, 200
_CONTROLS = """<div class="controls">
<label>Rows <select id="rows"><option value="machine">by machine</option>
<option value="activity">by activity</option></select></label>
<label>Colour <select id="colour"><option value="group">by job or rule</option>
<option value="machine">by machine</option><option value="critical">critical path</option></select></label>
<input id="search" type="search" placeholder="Search tasks" aria-label="Search tasks">
<output id="found"></output><span class="zoom"><button id="out" aria-label="Zoom out">&minus;</button>
<button id="in" aria-label="Zoom in">+</button> <button id="all">Show all</button></span></div>
<div id="frame"><canvas id="chart" role="img" aria-label="Gantt chart"></canvas><div id="room"></div></div>
<canvas id="strips" role="img" aria-label="Resources over time"></canvas><div id="tip" hidden></div>
<p id="legend"></p><p class="hint">Drag to move, and zoom with the buttons or with Ctrl and the wheel. Enter
goes to the next match.</p>"""


def report(problem: Problem, schedule: Schedule | Result) -> str:
    """One page of HTML with the answer, a Gantt chart to zoom and search, and what holds the plan up.

    It needs no network, and prints well. `js.write(problem, "report.html", schedule)` saves it.
    """
    problem = single(problem)
    require_support("explain", problem)
    reasons = Reasons(problem, plan_of(problem, schedule))
    found = explained(reasons, objective_in(schedule), is_past=hasattr(schedule, "changes"))
    style, script = (
        importlib.resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.css", "chart.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = json.dumps(chart_data(reasons), separators=(",", ":")).replace("<", "\\u003c")
    title = _text(problem.name or "The plan")
    parts = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; style-src '
        f"'unsafe-inline'; script-src 'sha256-{digest}'\">",
        f"<title>{title}</title><style>{style}</style><h1>{title}</h1>",
        f'<p id="answer">{_text(answer_of(problem, reasons.plan, schedule))}</p>',
        _CONTROLS,
        *_changes(problem, schedule),
        *_late(reasons),
        *_holdups(found),
        *_section("How the file was read, and what was assumed", _list(problem._notes)),
        f'<script id="data" type="application/json">{data}</script><script>{script}</script></html>',
    ]
    return "\n".join(parts)


def in_notebook(solution: Solution) -> str:
    """The page in a frame of its own, so that it and the notebook leave each other alone."""
    page = html.escape(report(solution.problem, solution))
    style = "width: 100%; height: 640px; border: 0; background: white"
    return f'<iframe sandbox="allow-scripts" title="The plan" style="{style}" srcdoc="{page}"></iframe>'


def _text(words: object) -> str:
    return html.escape(printable(str(words)))


def _section(title: str, *parts: str) -> list[str]:
    return [f"<section><h2>{_text(title)}</h2>", *parts, "</section>"] * any(parts)


def _list(items: Iterable[str]) -> str:
    lines = "".join(f"<li>{_text(item)}</li>" for item in items)
    return lines and f"<ul>{lines}</ul>"


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Of many rows, the first are shown."""
    lines = [
        "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)
        for tag, own in (("th", [header]), ("td", rows[:_MOST_ROWS]))
        for row in own
    ]
    more = f'<p class="hint">And {len(rows) - _MOST_ROWS:,} more.</p>' * (len(rows) > _MOST_ROWS)
    return (
        f"<table><thead><tr>{lines[0]}</tr></thead><tr>{'</tr><tr>'.join(lines[1:])}</tr></table>{more}"
        * bool(rows)
    )


def _shares(title: str, shares: dict[str, float]) -> str:
    rows = (
        f"<tr><td>{_text(name)}</td><td>{share:.0%}</td>"
        f'<td class="bar"><i style="width:{share:.1%}"></i></td></tr>'
        for name, share in [*shares.items()][:_MOST_SHARES]
    )
    return f'<table><thead><tr><th colspan="3">{title}</th></tr></thead>{"".join(rows)}</table>'


def _late(reasons: Reasons) -> list[str]:
    problem, ends = reasons.problem, [end for end in reasons.ends() if end.due < float("inf")]
    rows = [
        (
            end.name,
            moment_text(problem, end.due, True),
            moment_text(problem, reasons.plan.finish[end.task], True),
            time_text(problem, end.late),
            f"{end.weight:g}",
        )
        for end in ends
        if end.late
    ]
    table = _table(("job", "due", "ends", "late by", "weight"), rows)
    return _section("Late jobs", table or f"<p>None: all {len(ends):,} end in time.</p>" * bool(ends))


def _holdups(found: Explanation) -> Iterator[str]:
    problem, has_machines = found.problem, bool(found.problem.cores.any())
    shares = _shares("by cause", found.by_cause) + _shares("by task, job or rule", found.by_group)
    what = "the late jobs" if found.chains[0].late else "the last task"
    lead = f"<p>The time along the chains of waits behind {what}:</p>"
    yield from _section("What holds it up", lead, f'<div class="pair">{shares}</div>')
    rows = [(one.words, objective_text(problem, found.objective, one.gain)) for one in found.remedies]
    table = _table(("if", f"the {objective_words(found.objective)} falls by"), rows)
    note = '<p class="hint">Each is tried alone, on the order of this plan. A new search may gain more.</p>'
    yield from _section("What would help most", table, note * bool(rows))
    chains: list[str] = []
    for chain in found.chains:
        steps = [
            (one.title, *[one.machine] * has_machines, moment_text(problem, one.start), one.cause)
            for one in chain.waits
        ]
        table = _table(("task", *["machine"] * has_machines, "starts", "because"), steps)
        chains.append(
            f"<details{' open' * (not chains)}><summary>{_text(chain.headline)}</summary>{table}</details>"
        )
    yield from _section("Why it ends when it does", *chains)


def _changes(problem: Problem, schedule: Schedule | Result) -> list[str]:
    titles = dict(zip(task_names_of(problem), task_titles_of(problem), strict=True))
    rows = [
        (
            titles[one.task],
            one.kind,
            "" if one.old_machine is None else f"{one.old_machine} at {moment_text(problem, one.old_start)}",
            f"{one.machine} at {moment_text(problem, one.start)}",
        )
        for one in sorted(getattr(schedule, "changes", ()), key=lambda one: one.kind == "time")
    ]
    return _section("What has changed", _table(("task", "change", "was on", "is on"), rows))
