"""The vocabulary: what a column of a table, or an attribute of a node, holds by its name."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from jaxsched._io.text import units
from jaxsched._io.text.sheet import heading
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError

Named: TypeAlias = Mapping[str, str | Sequence[str]]

# Those that a user can give to a column.
ROLES = (
    *("task", "time", "processors", "predecessors", "successors", "machine", "job", "operation"),
    *("stages", "level", "wbs", "parent", "link", "data", "memory", "cores", "keeps", "command", "group"),
    *("due", "deadline", "release", "weight", "constraint", "constraint_date", "start", "finish"),
    *("family", "setup", "quantity", "people", "done", "remaining", "active", "ignore"),
)
# Of several columns with these names, the first that fits names the tasks.
NAMES = ("id", "task id", "job id", "task", "name", "task name", "job", "job name", "step", "activity")
PREDECESSORS = (
    *("depends on", "dependson", "dependencies", "dependency", "depends", "deps", "parents"),
    *("predecessors", "predecessor", "preds", "after", "requires", "needs", "prerequisites"),
)
YES = {"yes", "y", "true", "x", "ja", "oui", "done", "complete", "completed", "finished", "closed"}
NO = {"no", "n", "false", "nein", "non"}
# The states of work that is still to be done, and of work that will not be.
OPEN = {"to do", "todo", "open", "new", "not started", "planned", "pending", "backlog", "in progress"}
OPEN |= {"started", "doing", "in review", "blocked", "on hold", "late", "on schedule", "future task"}
CANCELLED = {"cancelled", "canceled", "won't do"}
# How well a name shows its role: beyond doubt, well, or only as a hint.
SURE, LIKELY, HINTED = 0, 10, 20

_ID = r"(?:id|uid|no|nr|num|number|code|key|name|label|index|idx)"
_THING = r"(?:task|activity|job|step|item|process|test|work package|vorgang|aufgabe|tache|tarea|actividad)s?"
_JOB = r"(?:job|order|work order|part|product|lot|batch|auftrag)"
_TIME = (
    r"(?:durations?|dur|(?:run|wall|exec|proc|real)?times?|elapsed"
    r"|dauer|zeit|laufzeit|duree|duracion|durata|tiempo)"
)
_SPAN = r"(?:(?:milli)?seconds|secs?|minutes|mins|hours|hrs|days|weeks|months)"
_PLAIN = (
    rf"(?:{_THING}|run|running|processing|proc|execution|exec|computation|compute|wall|clock|elapsed|service|burst"
    r"|normal|original|orig|planned|expected|estimated|est|standard|operation|work|working|required|needed|in|of)"
)
_BEFORE = (
    r"(?:predecessors?|preds?|preced(?:ed by|ing|ents?|ence)|dependenc(?:y|ies)|depends?|deps?|parents|after"
    r"|depend(?:s|ent)? ?(?:up)?on|prereq(?:uisite)?s?|requires|needs|(?:waits?|waiting) (?:for|on)|follows"
    r"|(?:blocked|gated) by|vorganger|predecesseurs?|predecesor[ae]?s?)"
)
_AFTER = r"(?:successors?|succs?|followed by|precedes|nachfolger|successeurs?)"
# In a network of arrows, an activity leads from one of these to another.
EVENT = r"(?:start|end|from|to|head|tail) (?:node|event)"
_ASIDE = (
    rf"(?:{_THING}|activities|unique|immediate(?:ly)?|direct|ids?|names?|list|details|first|second|third|other|also"
    r"|additional|extra|more|must|come|comes|runs?|starts?|\d+\b)"
)


def _around(core: str, filler: str) -> str:
    return rf"(?:{filler} ?)*{core}(?: ?{filler})*"


def _with(word: str) -> str:
    return rf"(?:.* )?(?:{word})(?: .*)?"


# The first pattern that fits the whole name counts. Beside ROLES there are these:
#   estimate  one of several guesses at the time
#   cost      the time, if nothing else can be
#   other     is not used; `unread` says whether that matters
#   note      has no bearing on a plan
_VOCABULARY = (
    ("time", SURE, r"duration"),
    ("time", SURE + 1, r"time"),
    ("time", SURE + 2, r"run ?time"),
    ("cost", SURE, r"cost"),
    ("cost", SURE + 1, r"weight"),
    ("weight", SURE, rf"(?:{_JOB}|tardiness|priority) weight|w ?j"),
    ("stages", SURE, r"(?:stage|step|operation|op|phase) ?\d+(?: time)?"),
    ("job", SURE, rf"{_JOB}(?: ?{_ID})?"),
    ("operation", SURE, rf"(?:operation|op|step|seq|sequence|arbeitsgang)(?: (?:{_ID}|order|seq|sequence))?"),
    ("operation", HINTED, rf"stage(?: {_ID})?"),
    ("task", SURE, rf"(?:(?:{_THING}|unique|row|issue) ?)?{_ID}|task|activity|vorgang|aufgabe|tache|tarea"),
    ("task", HINTED, rf"{_THING}|(?:{_THING} )?(?:description|title)|nom|nombre"),
    ("predecessors", SURE, _around(_BEFORE, _ASIDE)),
    ("successors", SURE, _around(_AFTER, _ASIDE)),
    ("predecessors", HINTED, _around(r"(?:previous|upstream)", _ASIDE)),
    ("successors", HINTED, _around(r"(?:children|downstream|dependents)", _ASIDE)),
    ("parent", SURE, rf"parent(?: {_THING})?(?: {_ID})?"),
    ("link", SURE, r"lags?(?: time)?|time lag|relation(?:ship)?"),
    ("link", SURE, r"(?:link|dependency|relation(?:ship)?|predecessor) (?:type|lag)"),
    ("other", SURE, _with(f"{_BEFORE}|{_AFTER}")),
    ("constraint", SURE, r"(?:primary )?constraint(?: type)?"),
    ("constraint_date", SURE, r"(?:primary )?constraint date"),
    ("other", SURE, rf"{EVENT}|(?:(?:n|num|number of|alloc|req) ?)?nodes|node count|{_with('constraints?')}"),
    ("done", SURE, r"(?:(?:percent|pct|work|activity) )*(?:complete|completed|done|progress)"),
    ("done", HINTED, rf"(?:{_THING} )?status|state"),
    ("remaining", SURE, rf"remaining(?: {_TIME})?"),
    ("family", SURE, r"(?:(?:set ?up|product|part) )?family|set ?up (?:group|class|code)"),
    ("setup", SURE, rf"(?:set ?up|change ?over|rustzeit)(?: (?:{_TIME}|{_SPAN}))?"),
    (
        "keeps",
        SURE,
        r"keeps?|storage|disk(?: (?:space|usage))?|(?:temp|temporary|intermediate) (?:size|data)",
    ),
    ("command", SURE, r"(?:shell )?command(?: line)?|cmd"),
    ("group", SURE, r"rule|phase|category|group"),
    ("active", SURE, r"(?:is )?active"),
    ("level", SURE, r"(?:outline|indent|wbs) level|indent|gliederungsebene"),
    ("level", HINTED, r"level"),
    ("wbs", SURE, rf"wbs(?: {_ID})?|outline(?: {_ID})?"),
    ("machine", SURE, rf"(?:(?:assigned|required|fixed) )?(?:machine|processor|maschine)(?: {_ID})?"),
    ("machine", SURE, r"work ?(?:station|cent(?:er|re))|(?:eligible|allowed) machines|runs? on"),
    ("due", SURE, r"due(?: (?:time|by|date|day|at|in))?|d ?j|(?:delivery|promised) date"),
    ("deadline", SURE, r"(?:hard )?deadline(?: (?:time|date|day))?|finish by"),
    ("release", HINTED, r"release"),
    ("release", SURE, r"earliest start|not before|(?:release|ready|arrival) (?:time|date)|arrival|r ?j"),
    ("memory", SURE, _around(r"(?:mem|memory|ram)", r"(?:req|requested|required|needed|peak|max|usage)")),
    ("cores", SURE, r"(?:(?:n|num|number of|alloc|req|requested|cpu) ?)?(?:cores|cpus|threads|vcpus)"),
    ("cores", SURE, r"(?:core|cpu|thread) count|(?:cores|cpus) (?:per task|required|needed)"),
    ("data", SURE, r"(?:output )?data(?: ?(?:size|volume))?|output size"),
    ("estimate", SURE, _with(r"optimist\w*|pessimist\w*|likely|(?:best|worst) case")),
    ("estimate", HINTED, _around(r"(?:m(?:in|ax)(?:imum)?|low|high|best|worst)", rf"(?:{_TIME}|estimate)")),
    ("start", SURE, r"(?:start(?:ed)?|begin)(?: (?:date|time|at))?"),
    ("finish", SURE, r"(?:finish(?:ed)?|end(?:ed)?|stop)(?: (?:date|time|at))?"),
    (
        "note",
        SURE,
        _around(r"(?:start|begin|finish|end)", r"(?:early|earliest|late|latest|actual|date|time)"),
    ),
    ("note", SURE, r"(?:total |free )?(?:float|slack)|es|ef|ls|lf|notes?|comments?|date|year"),
    ("time", LIKELY, _around(_TIME, _PLAIN) + r"|p ?j|bearbeitungszeit|h+ m+ s+"),
    ("time", LIKELY + 1, _around(_SPAN, _PLAIN) + rf"|(?:{_TIME}|{_SPAN}) to (?:complete|finish|run|do)"),
    ("time", LIKELY + 2, _around(r"(?:estimate|effort)", rf"(?:{_PLAIN}|{_TIME}|{_SPAN})")),
    (
        "other",
        SURE,
        _with(r"set ?up|changeover|preempt|crash|remaining|wait(?:ing)?|queue|delay|limit|timeout"),
    ),
    ("other", SURE, _with(r"submit|turnaround|completion|complete|transfer|communication|deadline|due|late")),
    ("other", SURE, r"rank|score|(?:planned|baseline) (?:start|finish|end)(?: date| time)?"),
    ("time", HINTED, _with(f"{_TIME}|{_SPAN}|estimate|effort") + r"|work|length|est|takes|run"),
    ("time", HINTED, r"(?:comp|computation|exec|execution)(?: ?cost)?|wcet"),
    ("other", SURE, _with(r"priority|prio|weight|costs?|price|profit|penalty|value|budget|quantity|qty")),
    (
        "other",
        SURE,
        r"size|count|machines|processors|gpus|licen[cs]es?|workers|crew",
    ),
    ("people", SURE, r"resources? ?(?:names?|list)"),
    ("people", HINTED, r"(?:resource|assignee|worker|host|node|server)s?(?: ?(?:names?|list))?|assigned to"),
    ("note", SURE, r"owners?|responsible|team|who"),
)
_PATTERNS = [(role, rank, re.compile(pattern)) for role, rank, pattern in _VOCABULARY]
_ISSUE_LINKS = {"inward issue link": "predecessors", "outward issue link": "successors"}
_MONEY = re.compile(r"[$%\u20ac\u00a3\u00a5\u20b9]|\b(?:usd|eur|gbp|chf|inr|dollars?|euros?)\b", re.I)
_SCALE_OF = dict.fromkeys(
    ("time", "cost", "due", "deadline", "release", "link", "setup", "remaining", "stages"), units.seconds_in
)
_SCALE_OF |= {"memory": units.memory_in, "keeps": units.memory_in, "data": units.data_in}


class Header(NamedTuple):
    """`role` is None for a name that means nothing to us. Of two with one role, the lower `rank` counts."""

    name: str
    unit: str
    role: str | None
    rank: int = HINTED


@functools.lru_cache(maxsize=2**13)
def of(cell: str) -> Header:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", "no" if cell == "#" else cell[:200])
    name, unit = heading(spaced)
    # Jira names the type of a link in brackets, and only one type is a dependency.
    if name in _ISSUE_LINKS:
        return Header(name, "", _ISSUE_LINKS[name] if unit.lower() == "blocks" else "note", SURE)
    # The unit may be the last word, as in `mem_mb`. A capital letter alone rather names a machine.
    rest, _, last = name.rpartition(" ")
    written = re.split(r"[\W_]+", spaced.strip(" ."))[-1]
    if rest and not unit and (len(last) > 1 or written in ("s", "h", "d", "m", "S", "H")):
        role, rank = _look_up(rest.removesuffix(" in"))
        if role in _SCALE_OF and _SCALE_OF[role](written):
            return Header(rest, written, role, rank)
    role, rank = _look_up(name)
    if (role in (None, "cost") and _MONEY.search(cell)) or (
        role is None and len(unit or last) > 1 and units.bytes_in((unit or last).upper())
    ):
        role = "other"
    elif role in ("time", "setup") and not unit and (span := re.search(rf"\b{_SPAN}\b", name)):
        unit = span[0]
    return Header(name, unit, role, rank)


def _look_up(name: str) -> tuple[str | None, int]:
    return next(
        ((role, rank) for role, rank, pattern in _PATTERNS if pattern.fullmatch(name)), (None, HINTED)
    )


@functools.lru_cache(maxsize=2**13)
def resource_key(name: str) -> str:
    """What two spellings of a resource have in common, such as `gpus` and `num_gpu`."""
    words = re.sub(r"\b(?:n|num|number of|count|req|requested|required|needed)\b", "", heading(name)[0])
    return words.replace("licence", "license").strip().removesuffix("s") or name.lower()


def named(columns: Named) -> dict[str, list[str]]:
    """The user's choice of columns, under our own names of the roles."""
    if not isinstance(columns, Mapping):
        raise InputError(f"columns is {shown(columns)}, but must read like {{'time': 'Estimate'}}")
    found: dict[str, list[str]] = {}
    for key, names in columns.items():
        word = str(key).strip().lower()
        role = word if word in ROLES else of(word).role
        if role not in ROLES or role is None:
            raise InputError(f"a column cannot have the role {shown(key)}; the roles are {', '.join(ROLES)}")
        found.setdefault(role, []).extend(map(str, names if isinstance(names, list | tuple) else [names]))
    return found
