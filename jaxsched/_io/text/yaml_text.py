"""YAML, safe from deep nesting and from aliases that multiply."""

import re
from collections.abc import Iterable
from typing import Any

from jaxsched._io.text import sizes
from jaxsched._model.errors import InputError


def parse(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_size(yaml.parse(text, loader))
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"line {line}: not valid YAML ({error.problem})") from None
    except InputError:
        raise
    # A value that does not fit its tag, such as the date 2024-13-45, raises whatever Python does.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"not valid YAML ({str(error)[:200]})") from None


def _check_size(events: Iterable[Any]) -> None:
    """Measures the document as if each alias were written out."""
    import yaml

    # Each open collection has its anchor, the count of values before it, and the depth reached within it.
    opened: list[list[Any]] = [[None, 0, 0]]
    anchors: dict[str | None, tuple[int, int]] = {}
    total = 0
    for written, event in enumerate(events, 1):
        size, height = 1, 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, total, 0])
            anchors[event.anchor] = 0, sizes.NESTING + 1  # An alias within it would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, height = opened.pop()
            height += 1
            anchors[anchor] = total - before, height
        elif (
            isinstance(event, yaml.ScalarEvent)
            and re.match(r"[+-]?\d[\w:]{1000}", event.value)
            and not event.style
        ):
            raise InputError("the YAML holds a number with a thousand digits")
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor, (1, 0))
        total += size
        opened[-1][2] = max(opened[-1][2], height)
        if len(opened) - 1 + height > sizes.NESTING:
            raise InputError(
                f"line {event.start_mark.line + 1}: the YAML is nested more than {sizes.NESTING} deep"
            )
        if total > written + sizes.ALIASED:
            raise InputError(f"the YAML's aliases stand for more values than the limit of {sizes.ALIASED:,}")
