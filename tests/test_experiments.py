"""The experiments use private names, so a change in the library can break one unseen."""

import importlib
import pkgutil

import jax
import pytest

import experiments
from experiments import launches


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(experiments.__path__)])
def test_an_experiment_finds_what_it_imports(name):
    try:
        importlib.import_module(f"experiments.{name}")
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] in ("jaxsched", "experiments"):
            raise
        pytest.skip(f"it needs {error.name}")


def test_the_profiled_launches_trace():
    """Only someone with a GPU and a profiler would otherwise find out."""
    assert jax.eval_shape(lambda: launches.launch(20, 2, 128, 1)).shape == ()
