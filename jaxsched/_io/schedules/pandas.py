"""pandas tables out. They come in as CSV does, through `sheet.load`."""

from typing import Any

import numpy as np

from jaxsched._io.schedules import write
from jaxsched._model.display import processor_names_of, single, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule


def to_pandas(problem: Problem, schedule: Schedule | Result | None = None) -> Any:
    """A `pandas.DataFrame` with a row for each task, indexed by name.

    With a schedule its columns are `processor`, `machine`, `start`, `finish` and `priority`. Without,
    they are the run times on each processor.
    """
    import pandas

    problem = single(problem)
    if schedule is not None:
        return pandas.DataFrame(write.rows_of(problem, schedule)).set_index("name")
    names = pandas.Index(task_names_of(problem), name="name")
    return pandas.DataFrame(np.array(problem.times), names, list(processor_names_of(problem)))
