"""Programs kept on disk."""

import os
import platform
import subprocess
import sys
import time
import types

import jax
import numpy
import pytest
from archspec.cpu import detect

from jaxsched._backend import program_cache

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="only CPU programs are kept")
DAY = 24 * 3600


@pytest.fixture
def traced(tmp_path, monkeypatch):
    """Doubles a number as a new run would, and says whether that took tracing."""
    monkeypatch.setattr(program_cache, "_folder", tmp_path)

    def run(number):
        traces = []

        def double(x):
            traces.append(x)
            return 2 * x

        program_cache._surroundings.cache_clear()
        assert program_cache.kept(double)(number) == 2 * number
        return bool(traces)

    yield run
    program_cache._surroundings.cache_clear()


def test_a_program_is_traced_once_for_each_type(traced):
    assert [traced(number) for number in (3, 4, 0.25, 0.5)] == [True, False, True, False]


def test_a_flipped_bit_or_a_cut_anywhere_is_noticed_and_mended(traced, tmp_path):
    traced(3)
    (entry,) = tmp_path.iterdir()
    for share in 0, 0.3, 0.6, 0.999:
        whole = entry.read_bytes()
        at = int(share * len(whole))
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]:
            entry.write_bytes(damaged)
            assert (traced(3), traced(3)) == (True, False)


def test_a_folder_that_is_gone_only_costs_time(traced, tmp_path):
    tmp_path.rmdir()
    assert traced(3) and traced(3)


def test_the_key_holds_the_cpu_and_the_libraries_but_not_the_hosts_name(traced, monkeypatch):
    traced(3)
    renamed = platform.uname()._replace(node="another-host")
    monkeypatch.setattr(platform, "uname", lambda: renamed)
    assert not traced(3)
    monkeypatch.setattr(numpy, "__version__", "99.0")
    assert traced(3)
    cpu = detect.detected_info()
    other = types.SimpleNamespace(name=cpu.name, vendor=cpu.vendor, features={*cpu.features, "new"})
    monkeypatch.setattr(detect, "detected_info", lambda: other)
    assert traced(3)


def test_what_was_not_used_for_30_days_is_deleted(traced, tmp_path):
    traced(3)
    (used,) = tmp_path.iterdir()
    for path, days in (used, 31), (tmp_path / "old", 31), (tmp_path / "recent", 29):
        path.touch()
        os.utime(path, (time.time() - days * DAY,) * 2)
    assert (traced(3), traced(0.5), traced(3)) == (False, True, False)
    assert {"old", "recent"} & set(os.listdir(tmp_path)) == {"recent"}


SCRIPT = """
import pathlib, sys, jax
from jaxsched._backend import program_cache

program_cache._folder = folder = pathlib.Path(sys.argv[1])
jax.config.update("jax_compilation_cache_dir", str(folder))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

def double(x):
    print("traced")
    return 2 * x

if sys.argv[2:]:
    jax.jit(double)(3)
print(program_cache.kept(double)(3))
"""


@pytest.mark.slow
def test_an_entry_is_filled_while_jaxs_own_cache_holds_the_program(tmp_path):
    def run(*more):
        command = [sys.executable, "-c", SCRIPT, tmp_path, *more]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert run("fill JAX's cache first") == ["traced", "traced", "6"]
    (entry,) = (path for path in tmp_path.iterdir() if "double" not in path.name)
    entry.unlink()
    assert (run(), run()) == (["traced", "6"], ["6"])
    assert len(list(tmp_path.iterdir())) == 2
