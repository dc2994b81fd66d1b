"""A compiled window search on one core, given as a program: `PROGRAM FILE SECONDS 4 60 .5 .07`.

It prints a makespan and no schedule, so its figures are the only ones that we cannot check.
"""

import subprocess
import tempfile

import numpy as np


def makespan(program, problem, seconds):
    """For problems in topological order, with bandwidth 1."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(*problem.times.shape, len(problem.edges), file=file)
        np.savetxt(file, problem.times, "%g")
        np.savetxt(file, np.column_stack([problem.edges, problem.data]), "%g")
        file.flush()
        return float(
            subprocess.check_output([program, file.name, str(seconds), "4", "60", ".5", ".07"]).split()[0]
        )
