"""Graphviz DOT, as Sinnen's collection, daggen and NetworkX write it.

The grammar is given to Lark because the ready-made parsers do not serve: pydot takes a millisecond a
statement, and PyGraphviz prints its errors instead of raising them.
"""

import functools
import itertools
import re
from typing import Any, NamedTuple

from jaxsched._io.problems import attributed
from jaxsched._io.problems.attributed import Attributes, ParsedGraph
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import sizes
from jaxsched._io.text.source import as_text
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError
from jaxsched._model.problem import Problem

_GAP = r"(?:[\s;,]++|\/\/[^\n]*+|\#[^\n]*+|\/\*(?s:.*?)\*\/)"
_QUOTED = r'"(?:[^"\\]++|\\(?s:.))*+"'
_HTML = r"<(?:[^<>]++|<[^<>]*+>)*+>"
_BARE = r"-?(?:[\w.]++|[^\s\x00-\x7f]|(?<=[\d.][eE])[+-](?=\d))++"
_ID = rf"(?:{_QUOTED}(?:\s*+\+\s*+{_QUOTED})*+|{_HTML}|{_BARE})"
_PAIR = rf"({_ID})\s*+=\s*+({_ID})"
_PORT = rf"(?:\s*+:\s*+{_ID}){{0,2}}"

# A token takes the gap after it, and a whole attribute list is one token: that is three times as fast.
_GRAMMAR = rf"""
start: NAME+ _OPEN body _CLOSE
body: (statement | SETTING)*
statement: end (_ARROW end)* LIST*
?end: NAME | subgraph
subgraph: (_SUBGRAPH NAME?)? _OPEN body _CLOSE

_SUBGRAPH.3: /(?i:subgraph)\b{_GAP}*+/
SETTING.2: /{_PAIR}{_GAP}*+/
NAME: /{_ID}{_PORT}{_GAP}*+/
LIST: /\[(?:{_GAP}|{_PAIR})*+\]{_GAP}*+/
_ARROW: /->{_GAP}*+/
_OPEN: /\{{{_GAP}*+/
_CLOSE: /\}}{_GAP}*+/
%ignore /{_GAP}++/
"""
HEADER = re.compile(r"(?is)(?:\s++|(?://|#)[^\n]*+|/\*.*?\*/)*+(?:strict\s+)?(?:di)?graph\b[^{\n]*+\s*\{")
_NAME = re.compile(_ID)
_PAIRS = re.compile(rf"{_GAP}*+{_PAIR}")


class _Statement(NamedTuple):
    """Each end is a name as written, or the statements of a subgraph."""

    ends: list[Any]
    attributes: Attributes


class _Statements:
    """Lark calls these methods as it reduces the rules of the same names."""

    def start(self, parts: list[Any]) -> tuple[list[str], list[_Statement]]:
        return [_as_written(token) for token in parts[:-1]], parts[-1]

    def body(self, parts: list[Any]) -> list[_Statement]:
        return [
            _Statement(["graph"], _attributes(part, 0)) if isinstance(part, str) else part for part in parts
        ]

    def subgraph(self, parts: list[Any]) -> list[_Statement]:
        return parts[-1]

    def statement(self, parts: list[Any]) -> _Statement:
        statement = _Statement([], {})
        for part in parts:
            if isinstance(part, list):
                statement.ends.append(part)
            elif part.type == "NAME":
                statement.ends.append(_as_written(part))
            else:
                statement.attributes.update(_attributes(part, 1))
        return statement


def _as_written(token: str) -> str:
    """The name at the start of a token, without its port and the gap after it."""
    match = _NAME.match(token)
    assert match
    return match[0]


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


def parse(content: bytes) -> Workflow:
    import lark

    sizes.check_marks(rb'\n[ \t]*+(?!node|edge|graph)(?:\w++|"[^"\n]*+")[ \t]*+\[', content)
    text = as_text(content, newline="" if b"\n" in content else None)
    try:
        header, statements = _parser().parse(text)
    except lark.UnexpectedInput as error:
        rest = text[error.pos_in_stream or 0 :]
        cut = not rest.rstrip().endswith("}") and ("}" not in text or getattr(error, "token", None) == "")
        found = shown(rest.partition("\n")[0])
        cause = "the file ends too early; is it truncated?" if cut else f"not valid DOT from {found} on"
        if re.search(r"(?im)^\s*+(?:strict\s+)?graph\b[^\[\n]*\{", text[:4096]):
            cause = "the graph is undirected, so it does not say which task is first"
        raise InputError(f"line {error.line}: {cause}") from None

    strict = header[0].lower() == "strict"
    kind, *name = header[strict:] or [""]
    if kind.lower() != "digraph" or len(name) > 1:
        raise InputError(f"the graph begins with {shown(' '.join(header))}, but must begin with 'digraph'")
    graph = ParsedGraph(_unquoted(name[0]) if name else None)
    _add(statements, graph, {"graph": graph.attributes, "node": {}, "edge": {}})
    if strict:
        merged: dict[tuple[str, str], Attributes] = {}
        for parent, child, attributes in graph.edges:
            merged.setdefault((parent, child), {}).update(attributes)
        graph.edges = [(*pair, attributes) for pair, attributes in merged.items()]
    return attributed.to_workflow(graph)


def _add(
    statements: list[_Statement], graph: ParsedGraph, defaults: dict[str, Attributes], depth: int = 0
) -> list[str]:
    """Adds the nodes and edges of a graph or subgraph, and returns the names in it."""
    if depth > sizes.NESTING:
        raise InputError(f"subgraphs are nested more than {sizes.NESTING} deep")
    seen: dict[str, None] = {}
    for ends, attributes in statements:
        attributes = attributed.meaningful(attributes)
        if len(ends) == 1 and isinstance(ends[0], str) and ends[0].lower() in defaults:
            defaults[ends[0].lower()].update(attributes)
            continue
        groups = []
        for end in ends:
            if isinstance(end, str):
                name = _unquoted(end)
                if name not in graph.nodes:
                    graph.nodes[name] = dict(defaults["node"])
                groups.append([name])
            else:
                groups.append(
                    _add(end, graph, {key: dict(value) for key, value in defaults.items()}, depth + 1)
                )
            seen.update(dict.fromkeys(groups[-1]))
        if len(ends) == 1 and isinstance(ends[0], str):
            _describe(graph.nodes[name], name, attributes, defaults["node"])
        for parents, children in itertools.pairwise(groups):
            if len(graph.edges) + len(parents) * len(children) > sizes.EDGES:
                sizes.check_size(edges=len(graph.edges) + len(parents) * len(children))
            shared = defaults["edge"] | attributes
            graph.edges += [(parent, child, shared) for parent in parents for child in children]
    return list(seen)


def _describe(node: Attributes, name: str, attributes: Attributes, defaults: Attributes) -> None:
    """DOT lets the last value win, but two run times for one name are more likely two tasks."""
    for key, value in attributes.items():
        if key in node and key not in defaults and node[key] != value:
            raise InputError(f"the task name {name!r} is repeated, with {key} {node[key]} and then {value}")
    node.update(attributes)


def dump(problem: Problem) -> str:
    graph = attributed.from_problem(problem)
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
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
