import os
import pathlib

import hypothesis
import jax
import pytest

from jaxsched._cli import searching
from jaxsched._cli.app import main

if os.environ.get("JAX_PLATFORMS") == "cpu":
    # Compiling is most of the tests' time. The manual's examples and the notebooks run optimised in CI.
    os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_num_cpu_devices", 4)
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are no part of the project."""
    if not os.environ.get("JAXSCHED_DATA"):
        pytest.skip("JAXSCHED_DATA is not set")
    return pathlib.Path(os.environ["JAXSCHED_DATA"])


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder, and gives its exit status, standard output and standard error."""
    monkeypatch.setattr(searching, "use_compilation_cache", lambda: None)
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return command
