"""Runs the real `snakemake` command with our scheduler, and reads what its jobs did."""

import os
import subprocess
import sys
import textwrap

WORK = """
def work(s=0.1):
    return f"echo +{{output}} >> events; sleep {s}; echo -{{output}} >> events; touch {{output}}"
"""


def runner(folder):
    """Runs a Snakefile. Gives the log, and the events: `+name` at each job's start and `-name` at its end."""

    def run(text, *arguments, status=0):
        (folder / "Snakefile").write_text(f"{WORK}\n{textwrap.dedent(text)}")
        (folder / "events").write_text("")
        command = [sys.executable, "-m", "snakemake", "--scheduler", "jaxsched", *arguments]
        # Snakemake keeps copies of its sources in the user's cache.
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        ended = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=240
        )
        assert ended.returncode == status, ended.stderr
        assert "jaxsched failed" not in ended.stderr or "BROKEN" in text, ended.stderr
        return ended.stderr, (folder / "events").read_text().split()

    return run


def starts(events):
    return [event[1:] for event in events if event[0] == "+"]


def peak(events, needs):
    """The most that was held at once, given what each first letter of a name needs."""
    held = [0]
    for event in events:
        held.append(held[-1] + needs.get(event[1], 0) * (1 if event[0] == "+" else -1))
    return max(held)
