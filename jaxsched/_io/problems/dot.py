"""Graphviz DOT, as Sinnen's collection, daggen, SimGrid, Snakemake and NetworkX write it.

The grammar is given to Lark because the ready-made parsers do not serve. pydot takes a millisecond a
statement and refuses lists of nodes. PyGraphviz refuses `weight=1e9`, prints its errors instead of raising
them, and cannot be held to our limits of size.
"""

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from jaxsched._io.problems import attributed
from jaxsched._io.problems.attributed import Attributes, ParsedGraph
from jaxsched._io.problems.attributed_writer import to_graph
from jaxsched._io.problems.workflow import Hints
from jaxsched._io.text import sizes
from jaxsched._io.text.source import TRUNCATED, as_text
from jaxsched._io.text.values import counted, shown
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem


def _many(pattern: str) -> str:
    """As `(?:pattern)*+`, which Python before 3.11.5 gets wrong."""
    return rf"(?>(?:{pattern})*)"


_BLANK = r"\s++|\/\/[^\n]*+|\#[^\n]*+|\/\*(?s:.*?)\*\/"
_SPACE, _GAP = _many(_BLANK), _many(f"{_BLANK}|[;,]")
_QUOTED = '"' + _many(r'[^"\\]++|\\(?s:.)') + '"'
_HTML = "<" + _many("[^<>]++|<[^<>]*+>") + ">"
_LETTERS = r"[\w.]++|[^\s\x00-\x7f]|(?<=[\d.][eE])[+-](?=\d)"
_BARE = rf"(?:(?<![\w.])-)?(?>(?:{_LETTERS})+)"
_MORE_QUOTED = _many(rf"\s*+\+\s*+{_QUOTED}")
_ID = rf"(?:{_QUOTED}{_MORE_QUOTED}|{_HTML}|{_BARE})"
_PAIR = rf"({_ID}){_SPACE}={_SPACE}({_ID})"
_NODE = rf"({_ID})(?:\s*+:\s*+{_ID}){{0,2}}{_SPACE}"

# A token takes the gap after it, and a whole list of nodes or attributes is one: that is three times as fast.
_GRAMMAR = rf"""
start: NODES+ _OPEN body _CLOSE
body: (statement | SETTING)*
statement: end (_ARROW end)* LIST*
?end: NODES | subgraph
subgraph: (_SUBGRAPH NODES?)? _OPEN body _CLOSE

_SUBGRAPH.3: /(?i:subgraph)\b{_SPACE}/
SETTING.2: /{_PAIR}{_GAP}/
NODES: /{_NODE}{_many("," + _SPACE + _NODE)}/
LIST: /\[{_many(_GAP + _PAIR)}{_GAP}\]{_GAP}/
_ARROW: /->{_SPACE}/
_OPEN: /\{{{_GAP}/
_CLOSE: /\}}{_SPACE}/
%ignore /(?:;|{_BLANK}){_GAP}/
"""
_HEADER = re.compile(rf"(?i){_SPACE}(?:strict\s+)?(?P<di>di)?graph\b[^{{\n]*+\s*+\{{")
_LATE_HEADER = re.compile(r"(?im)^[ \t]*+(?:strict[ \t]+)?digraph\b[^{\n]*+\s*+\{")
_NODES = re.compile(f"(?:,{_SPACE})?{_NODE}")
_PAIRS = re.compile(_GAP + _PAIR)
# Graphviz refuses a string of more than 16,384 bytes, and an escaped character takes up to 4.
_LONGEST_STRING = 4000


class _Subgraph(NamedTuple):
    name: str | None
    body: list["_Statement"]


class _Statement(NamedTuple):
    """Each end is a list of names as written, or a subgraph."""

    ends: list[list[str] | _Subgraph]
    attributes: Attributes


class _Statements:
    """Lark calls these methods as it reduces the rules of the same names."""

    def start(self, parts: list[Any]) -> tuple[list[str], list[_Statement]]:
        return [name for part in parts[:-1] for name in _NODES.findall(part)], parts[-1]

    def body(self, parts: list[Any]) -> list[_Statement]:
        return [
            _Statement([["graph"]], _attributes(part, 0)) if isinstance(part, str) else part for part in parts
        ]

    def subgraph(self, parts: list[Any]) -> _Subgraph:
        return _Subgraph(_unquoted(_NODES.findall(parts[0])[0]) if len(parts) > 1 else None, parts[-1])

    def statement(self, parts: list[Any]) -> _Statement:
        statement = _Statement([], {})
        for part in parts:
            if isinstance(part, _Subgraph):
                statement.ends.append(part)
            elif part.type == "NODES":
                statement.ends.append(_NODES.findall(part))
            else:
                statement.attributes.update(_attributes(part, 1))
        return statement


def _attributes(token: str, position: int) -> Attributes:
    found = {}
    while pair := _PAIRS.match(token, position):
        found[_unquoted(pair[1]).lower()] = _unquoted(pair[2])
        position = pair.end()
    return found


def _unquoted(text: str) -> str:
    if text[0] != '"':
        return text[1:-1] if text[0] == "<" else text
    if "\\" not in text and "+" not in text:
        return text[1:-1]
    joined = "".join(piece[1:-1] for piece in re.findall(_QUOTED, text))
    return re.sub(r'\\(["\\])|\\\r?\n', lambda escape: escape[1] or "", joined)


@functools.cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Statements())


def begins(head: str, named: str | None) -> bool:
    """`named` is the format that the suffix names."""
    return bool(_HEADER.match(head) or (named != "csv" and _LATE_HEADER.search(head)))


def parse(content: bytes, hints: Hints) -> ParsedGraph:
    import lark

    sizes.check_marks(rb'\n[ \t]*+(?!node|edge|graph)(?:\w++|"[^"\n]*+")[ \t]*+\[', content)
    text = as_text(content, newline="" if b"\n" in content else None)
    # A program that writes DOT may print other things before it.
    if not (found := _HEADER.match(text) or _LATE_HEADER.search(text)):
        raise InputError("this is not DOT: no line begins with 'digraph {'")
    if found.re is _HEADER and not found["di"]:
        raise InputError(attributed.UNDIRECTED)
    skipped = text.count("\n", 0, found.start())
    text = "\n" * skipped + text[found.start() :]
    try:
        words, statements = _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise InputError(f"line {error.line}: {_cause(text, error)}") from None
    strict = words[0].lower() == "strict"
    if len(name := words[strict + 1 :]) > 1:
        raise InputError(f"the graph's name, {shown(' '.join(name))}, needs quotes around it")
    builder = _Builder(ParsedGraph(_unquoted(name[0]) if name else None), strict, hints)
    root = _Scope({kind: collections.ChainMap() for kind in ("graph", "node", "edge")})
    builder.add(statements, root, 0)
    builder.graph.attributes = dict(root.defaults["graph"])
    builder.graph.assumptions += [f"{counted(skipped, 'line')} before 'digraph' left out"] * bool(skipped)
    return builder.graph


def _cause(text: str, error: Any) -> str:
    at = error.pos_in_stream or 0
    rest = text[at:]
    if not rest.rstrip().endswith("}") and ("}" not in text or getattr(error, "token", None) == ""):
        return TRUNCATED
    if (before := re.search(r"[\w.]+\Z", text[max(at - 99, 0) : at])) and (
        after := re.match(r"(-\w+)+", rest)
    ):
        return f"{shown(before[0] + after[0])} has a hyphen, so it needs quotes around it"
    line = rest.partition("\n")[0]
    return f"not valid DOT from {shown(line)} on"


@dataclasses.dataclass
class _Scope:
    """A graph or subgraph. One with a name can be opened again, and keeps all of this meanwhile."""

    defaults: dict[str, collections.ChainMap[str, Any]]
    nodes: dict[str, None] = dataclasses.field(default_factory=dict)
    named: dict[str, "_Scope"] = dataclasses.field(default_factory=dict)

    def opened(self, name: str | None) -> "_Scope":
        fresh = _Scope({kind: values.new_child() for kind, values in self.defaults.items()})
        return fresh if name is None else self.named.setdefault(name, fresh)

    def default(self, kind: str) -> Attributes:
        return {key: value for values in reversed(self.defaults[kind].maps) for key, value in values.items()}


@dataclasses.dataclass
class _Builder:
    """Carries out statements as Graphviz does.

    Attributes:
        times: the run times that statements of their own gave to nodes.
        merged: the edges that a later statement may mean again: those with a key, or all if `strict`.
    """

    graph: ParsedGraph
    strict: bool
    hints: Hints
    times: dict[tuple[str, str], str] = dataclasses.field(default_factory=dict)
    merged: dict[tuple[str, str, str | None], Attributes] = dataclasses.field(default_factory=dict)

    def add(self, statements: list[_Statement], scope: _Scope, depth: int) -> None:
        if depth > sizes.NESTING:
            raise InputError(f"subgraphs are nested more than {sizes.NESTING} deep")
        for ends, written in statements:
            attributes, first = attributed.meaningful(written, self.hints), ends[0]
            is_of_nodes = len(ends) == 1 and isinstance(first, list)
            if is_of_nodes and len(first) == 1 and (kind := str(first[0]).lower()) in scope.defaults:
                scope.defaults[kind].update(attributes)
                continue
            groups = [self._nodes_of(end, scope, depth) for end in ends]
            for name in groups[0] if is_of_nodes else ():
                self._describe(name, attributes)
            for parents, children in itertools.pairwise(groups):
                if (count := len(self.graph.edges) + len(parents) * len(children)) > sizes.EDGES:
                    sizes.check_size(edges=count)
                self._link(parents, children, scope.default("edge"), attributes, written.get("key"))

    def _nodes_of(self, end: list[str] | _Subgraph, scope: _Scope, depth: int) -> Collection[str]:
        if isinstance(end, _Subgraph):
            inner = scope.opened(end.name)
            self.add(end.body, inner, depth + 1)
            scope.nodes |= inner.nodes
            return inner.nodes
        names = [_unquoted(name) for name in end]
        for name in names:
            scope.nodes[name] = None
            if name not in self.graph.nodes:
                self.graph.nodes[name] = scope.default("node")
        return names

    def _describe(self, name: str, attributes: Attributes) -> None:
        """DOT lets the last value win, but two run times for one name are more likely two tasks."""
        for key in attributes.keys() & attributed.TIME_KEYS:
            if (
                attributes[key]
                and (old := self.times.setdefault((name, key), attributes[key])) != attributes[key]
            ):
                raise InputError(
                    f"the task name {name!r} is repeated, with {key} {old} and then {attributes[key]}"
                )
        self.graph.nodes[name].update(attributes)

    def _link(
        self,
        parents: Collection[str],
        children: Collection[str],
        defaults: Attributes,
        own: Attributes,
        key: str | None,
    ) -> None:
        shared = defaults | own
        if not self.strict and key is None:
            self.graph.edges += [(parent, child, shared) for parent in parents for child in children]
            return
        for parent, child in itertools.product(parents, children):
            if (identity := (parent, child, None if self.strict else key)) not in self.merged:
                self.merged[identity] = dict(defaults)
                self.graph.edges.append((parent, child, self.merged[identity]))
            self.merged[identity].update(own)


def dump(problem: Problem) -> str:
    graph = to_graph(problem)
    lines = [f"graph {_list(graph.attributes)}"]
    lines += [f"{_quoted(name)} {_list(attributes)}" for name, attributes in graph.nodes.items()]
    lines += [f"{_quoted(parent)} -> {_quoted(child)} {_list(rest)}" for parent, child, rest in graph.edges]
    title = f"{_quoted(graph.name)} " if graph.name else ""
    return f"digraph {title}{{\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _list(attributes: Attributes) -> str:
    # To Graphviz, `weight` in lower case is a hint for the layout.
    pairs = (f"{'Weight' if key == 'weight' else key}={_value(value)}" for key, value in attributes.items())
    return f"[{', '.join(pairs)}]"


def _value(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value)
    text = " ".join(repr(item).removesuffix(".0") for item in (value if isinstance(value, list) else [value]))
    return text if text.replace(".", "").isdigit() else _quoted(text)


def _quoted(text: str) -> str:
    pieces = (text[start : start + _LONGEST_STRING] for start in range(0, len(text) or 1, _LONGEST_STRING))
    return " + ".join('"' + piece.replace("\\", "\\\\").replace('"', '\\"') + '"' for piece in pieces)
