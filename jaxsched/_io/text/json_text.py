"""JSON in and out, for all formats that are JSON."""

import collections
import json
from typing import Any

from jaxsched._io.text.source import TRUNCATED
from jaxsched._io.text.values import shown
from jaxsched._model.errors import InputError


def parse(text: str) -> dict[str, Any]:
    if not isinstance(document := parse_any(text), dict):
        raise InputError(f"the JSON is {shown(document)}, but must be an object with named keys")
    return document


def parse_any(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cut = error.msg.startswith("Unterminated") or (error.pos > 0 and "}" not in text[error.pos :])
        cause = TRUNCATED if cut else f"not valid JSON ({error.msg})"
        raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("the JSON holds a number with thousands of digits") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = collections.Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {shown(key)} stands twice in one object")
    return result


def dump(document: dict[str, Any]) -> str:
    """One line a key, or a row of a table: short, and still fit for a diff."""

    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def block(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], list | dict):
            return "[\n" + ",\n".join(f"    {line(row)}" for row in value) + "\n  ]"
        return line(value)

    return "{\n" + ",\n".join(f"  {line(key)}: {block(value)}" for key, value in document.items()) + "\n}\n"
