"""Programs kept on disk."""

import jax
import pytest

from jaxsched._backend import program_cache


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only CPU programs are kept")
def test_a_kept_program_is_not_traced_again_and_a_damaged_one_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setattr(program_cache, "folder", tmp_path)
    traces = []

    def double(x):
        traces.append(x)
        if len(traces) < 4:
            jax.monitoring.record_event(program_cache.COMPILED_ANEW)
        return 2 * x

    def as_a_new_run(x):
        return program_cache.kept(lambda x: double(x))(x)

    assert (as_a_new_run(3), as_a_new_run(4), len(traces)) == (6, 8, 1)
    assert (as_a_new_run(0.25), len(traces)) == (0.5, 2)
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert (as_a_new_run(5), len(traces)) == (10, 3)
    # One that JAX did not report as compiled anew is not kept.
    assert (as_a_new_run(0.25), as_a_new_run(0.25), len(traces)) == (0.5, 0.5, 5)
