"""Writes the tables of what works with what into docs/model.md: python .ci/support.py"""

import pathlib
import re

from jaxsched._model import fields
from jaxsched._model.entry_points import ROWS

PAGE = pathlib.Path(__file__).parents[1] / "docs" / "model.md"
HEADINGS = {
    fields.RELEASE: "release",
    fields.AVAILABLE: "available",
    fields.DUE: "due",
    fields.RESOURCES: "resources",
    fields.PORTS: "ports",
    fields.DEADLINES: "deadlines",
    fields.HOLDS: "holds",
    fields.STARTS: "starts",
    fields.SAME_ORDER: "one order",
    fields.STORAGE: "storage",
}


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def as_code(names):
    """A name such as "write a schedule" is a function and plain words."""
    return ", ".join(re.sub(r"^\S+", r"`\g<0>`", name) for name in names)


def verdict(row, feature):
    return "yes" if feature in row.honours else "-" if feature in row.unaffected else "**no**"


def tables():
    headings = {feature: HEADINGS.get(feature, feature) for feature in fields.FEATURES}
    verdicts = [[as_code(row.names), *(verdict(row, feature) for feature in headings)] for row in ROWS]
    members = [
        [heading, as_code(name for name, field in fields.TABLE.items() if field.feature == feature)]
        for feature, heading in headings.items()
    ]
    legend = table(["feature", "its fields"], members)
    return f"{table(['function', *headings.values()], verdicts)}\n\n{legend}\n"


if __name__ == "__main__":
    before, rest = PAGE.read_text().split("| function |", 1)
    PAGE.write_text(before + tables() + rest[rest.index("\n## ") :])
