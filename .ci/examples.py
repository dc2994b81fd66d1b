"""Runs the examples of the README and the manual, each page in a folder of its own.

A `python` block runs as it stands, and so does each `jaxsched` line of an `sh` block. A block with
`title="NAME"` is saved as that file first. `workflow.json` stands for the reader's own workflow.
"""

import contextlib
import pathlib
import re
import shlex
import sys
import tempfile

from jaxsched._cli.app import main

ROOT = pathlib.Path(__file__).resolve().parent.parent
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def run_command(line):
    try:
        main(shlex.split(line, comments=True)[1:])
    except SystemExit as ended:
        if ended.code:
            raise


def run_page(page):
    blocks, names = BLOCK.findall(page.read_text("utf-8")), {"__name__": "__main__"}
    pathlib.Path("workflow.json").write_bytes((ROOT / "tests" / "workflow.json").read_bytes())
    for _, title, text in blocks:
        if title:
            pathlib.Path(title).write_text(text, "utf-8")
    for language, _, text in blocks:
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        elif language == "sh":
            for line in re.findall(r"^jaxsched .*", text.replace("\\\n", ""), re.MULTILINE):
                run_command(line)


if __name__ == "__main__":
    pages = [pathlib.Path(name).resolve() for name in sys.argv[1:]]
    for page in pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        print(f"== {page.name}", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run_page(page)
