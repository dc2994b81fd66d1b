"""What we assume of the machine and of other libraries."""

import io
import os
import sys
import types

import jax
import pytest

import jaxsched as js
from jaxsched._backend import launcher
from jaxsched._solve.devices.cpu import cpu_cores


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
def test_a_container_with_a_quota_of_2_cpus_on_64_cores_counts_2(monkeypatch):
    quota, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists

    def opened(path, *arguments, **options):
        return io.StringIO("200000 100000") if path == quota else real_open(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", opened)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    assert cpu_cores() == 2


@pytest.mark.parametrize("module", [None, types.ModuleType("cuda.core")], ids=["absent", "before 0.5"])
def test_without_a_usable_cuda_core_the_scan_stands_in(module, monkeypatch):
    card = types.SimpleNamespace(client=types.SimpleNamespace(platform_version="cuda 13000"))
    devices = [*jax.local_devices(), card]
    monkeypatch.setattr(jax, "local_devices", lambda **_: devices)
    monkeypatch.setattr(launcher, "launch", lambda *_, **__: [42])
    monkeypatch.setattr(launcher, "card", launcher.card.__wrapped__)
    monkeypatch.setitem(sys.modules, "cuda.core", module)
    with pytest.warns(UserWarning, match=r"do not run here .*cuda"):
        assert not launcher.available.__wrapped__()


@pytest.mark.parametrize("arguments", [["solve"], ["replan", "a.json", "b.json"], ["generate", "fft", "4"]])
def test_a_missing_argument_is_refused(run, arguments):
    status, _, err = run(*arguments)
    assert (status, "Missing" in err) == (2, True)


def test_every_public_name_loads():
    """They load lazily, so a fault in one module would not show on import."""
    assert all(getattr(js, name) is not None for name in js.__all__)
