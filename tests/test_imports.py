"""Modules load late, and so in the middle of a trace or of a Ctrl-C. Each test needs a fresh Python."""

import signal
import subprocess
import sys

import pytest

LOAD_IN_TRACE = """
import jaxsched as js
import jax

traces = []

@jax.jit
def load(key):
    traces.append([getattr(js, name) for name in js.__all__])
    return js.evolve(key, js.generators.random_graph(key, 3, 2), js.Config(population=4, generations=1))

for seed in 0, 1:
    load.trace(jax.random.key(seed))
print(len(traces))
"""

CTRL_C_IN_IMPORT = """
import signal, sys

class Finder:
    def find_spec(name, *_):
        if name == sys.argv[1]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                # Extension modules do so.
                raise ImportError("initialization failed") from error

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder)
from jaxsched._cli.app import main
main(["solve", "tasks.csv", "--processors", "1", "--method", "heft", "--gantt", "chart.png"])
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True, **options)


def test_a_jit_in_which_all_names_first_load_is_traced_once():
    assert python(LOAD_IN_TRACE, check=True).stdout == "1\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("module", "status"), [("typer", -signal.SIGINT), ("numpy", -signal.SIGINT), ("matplotlib", 130)]
)
def test_ctrl_c_during_an_import_prints_nothing(tmp_path, monkeypatch, module, status):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "tasks.csv").write_text("task,duration\na,1\n")
    ended = python(CTRL_C_IN_IMPORT, module, cwd=tmp_path)
    assert (ended.returncode, ended.stderr) == (status, "")
