import os
import pathlib

import hypothesis
import jax
import pytest

jax.config.update("jax_numpy_rank_promotion", "raise")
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
