"""Runs the examples of the given pages of the manual: python .ci/examples.py docs/search.md

Each page gets a folder of its own, with a copy of `docs/examples`, and `workflow.json` for the reader's own
workflow. A block with `title="NAME"` is saved there as that file. Then each `python` block runs as it stands,
and so does each `jaxsched` or `snakemake` line of an `sh` block. A `text` block does not run.
`tests/test_manual.py` calls this for every page.
"""

import contextlib
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:jaxsched|snakemake) .*", re.MULTILINE)


def examples(page):
    """Pairs of a language and a block of Python or one command."""
    for language, _, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield language, text
        elif language == "sh":
            yield from ((language, line) for line in COMMAND.findall(text.replace("\\\n", "")))


def run_jaxsched(arguments):
    """In this process, so that a page's commands share their compiled programs."""
    from jaxsched._cli.app import main

    try:
        main(arguments)
    except SystemExit as ended:
        if ended.code:
            raise


def run_apart(*arguments):
    ended = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if ended.returncode or "jaxsched failed" in ended.stderr:
        sys.exit(ended.stderr)


def run_page(page):
    shutil.copytree(ROOT / "docs" / "examples", "docs/examples")
    shutil.copy(ROOT / "tests" / "workflow.json", ".")
    for _, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            pathlib.Path(title).write_text(text, "utf-8")
    names = {"__name__": "__main__"}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        else:
            program, *arguments = shlex.split(text, comments=True)
            if program == "snakemake":
                run_apart("-m", "snakemake", *arguments)
            elif arguments[0] == "run":
                # It takes over the process's signals and its standard input.
                run_apart("-c", "from jaxsched._cli.app import main; main()", *arguments)
            else:
                run_jaxsched(arguments)


if __name__ == "__main__":
    for page in [pathlib.Path(name).resolve() for name in sys.argv[1:]] or sys.exit(__doc__):
        print(f"== {page.name}", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run_page(page)
