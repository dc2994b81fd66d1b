"""The manual's links lead somewhere, the README leads to every page, and the examples run."""

import os
import pathlib
import re
import runpy
import subprocess
import sys

import pytest

ROOT = pathlib.Path(__file__).resolve().parent.parent
README, RUNNER = ROOT / "README.md", ROOT / ".ci" / "examples.py"
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
examples = runpy.run_path(str(RUNNER))["examples"]


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Pairs of a path and an anchor, which may be empty, for the links that stay in the repository."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_and_anchor_resolves(page):
    broken = [
        f"{os.path.relpath(path, ROOT)}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_leads_to_every_page_and_picture():
    reached, waiting = {README}, [README]
    while waiting:
        new = {path for path, _ in links(waiting.pop())} - reached
        reached |= new
        waiting += new.intersection(PAGES)
    assert not {name_of(path) for path in {*PAGES, *(ROOT / "docs" / "images").iterdir()} - reached}


def test_the_code_names_only_pages_that_exist():
    files = [
        path
        for pattern in ("jaxsched/**/*.py", "experiments/**/*.py", "notebooks/*.ipynb", "CITATION.cff")
        for path in ROOT.glob(pattern)
    ]
    named = {name for path in files for name in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert not named - set(map(name_of, PAGES))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=name_of)
def test_the_examples_run(page, tmp_path_factory):
    """In a process of its own, as a reader's would be: with JAX's default settings and optimised programs."""
    environment = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    environment.setdefault("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "manual"))
    ended = subprocess.run(
        [sys.executable, RUNNER, page], env=environment, capture_output=True, text=True, timeout=1200
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
