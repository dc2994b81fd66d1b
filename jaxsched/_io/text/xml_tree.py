"""XML as a tree with line numbers, safe from entities and deep nesting."""

import dataclasses
import re
from collections.abc import Iterator
from xml.parsers import expat

from jaxsched._io.text import sizes
from jaxsched._io.text.source import TRUNCATED
from jaxsched._model.errors import InputError

_CUT_SHORT = {
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
}


@dataclasses.dataclass(slots=True)
class Element:
    """`tag` is in lower case and has no namespace."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    text: str = ""

    def all(self, *tags: str) -> Iterator["Element"]:
        return (child for child in self.children if child.tag in tags)

    def required(self, key: str) -> str:
        value = self.attributes.get(key, "").strip()
        if not value:
            raise InputError(f"line {self.line}: <{self.tag}> has no {key!r}")
        return value


def top_tag(head: str) -> str | None:
    """The tag of the top element, as `Element` has it, from the start of a document."""
    first = re.search(r"<(?:[\w.-]+:)?([\w.-]+)", re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", head))
    return first[1].lower() if first else None


def parse(content: bytes, root: str) -> Element:
    """The document's top element, which must have the tag `root`."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # Defaults from a DTD would be copied into every element.
    stack = [Element("", {}, 0, [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(":")[2].lower(), attributes, parser.CurrentLineNumber, [])
        stack[-1].children.append(element)
        stack.append(element)
        if len(stack) > sizes.NESTING:
            raise InputError(f"line {element.line}: the XML is nested more than {sizes.NESTING} deep")

    def text(piece: str) -> None:
        if not piece.isspace() and len(stack[-1].text) < 2**16:
            stack[-1].text += piece

    def entity(*_: object) -> None:
        raise InputError(f"line {parser.CurrentLineNumber}: XML entities are not allowed")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = text
    parser.EntityDeclHandler = entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        reason = expat.errors.messages[error.code]
        cause = TRUNCATED if reason in _CUT_SHORT else f"not valid XML ({reason})"
        raise InputError(f"line {error.lineno}, column {error.offset + 1}: {cause}") from None
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"line 1: the declared encoding cannot be read ({error})") from None
    top = stack[0].children.pop()
    if top.tag != root:
        raise InputError(f"line {top.line}: the top element is <{top.tag}>, but must be <{root}>")
    return top
