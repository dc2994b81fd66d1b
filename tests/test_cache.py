"""`enable_cache`, in processes of their own because it changes JAX's settings."""

import os
import pathlib
import subprocess
import sys

SCRIPT = """
import sys, jax, jaxsched as js

hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
jax.jit(lambda x: x + 1)(1)
js.enable_cache(*sys.argv[1:])
print(js.enable_cache())
jax.jit(lambda x: 2 * x)(3)
print(any(hits))
"""


def test_a_second_run_finds_its_program_in_the_folder_that_is_returned(tmp_path):
    settings = {key: value for key, value in os.environ.items() if key != "JAX_COMPILATION_CACHE_DIR"}
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    (folder, first), (_, second) = (
        subprocess.check_output(command, env=settings, text=True).splitlines() for _ in range(2)
    )
    assert (first, second) == ("False", "True")
    assert list(tmp_path.iterdir()) == [pathlib.Path(folder)]
