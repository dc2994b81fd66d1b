"""What the workflow engine of a recorded run would hold and add, for `size`."""

import fnmatch

import numpy as np

import jaxsched as js
from jaxsched._apps.simulate.recorded import Recorded, calibrated
from jaxsched._cli import options, summary
from jaxsched._io.platforms.processors import BYTES_A_SECOND
from jaxsched._io.reading import Loaded
from jaxsched._io.text.units import amount
from jaxsched._model.display import groups_of, task_names_of
from jaxsched._model.resources import MEMORY

# A lower request leaves this much room above the most that any task of its step has used.
HEADROOM = 1.2


def requested(loaded: Loaded, given: list[str]) -> np.ndarray | None:
    """`[n]` bytes, by the file and by each --request [STEP=]SIZE. Raises if only measurements are known."""
    problem, used = loaded.problem, _used(loaded)
    memory = np.array(problem.needs.get(MEMORY, np.zeros(len(problem.times))))
    if not given and loaded.workflow.memory_measured and memory.any() and np.array_equal(memory, used):
        raise js.InputError(
            "the file has the memory that tasks used, but the engine holds what they request: say "
            "--request 6GB for all, --request STEP=32GB for some, or --request used"
        )
    for pattern, _, text in (one.rpartition("=") for one in given):
        names = zip(task_names_of(problem), groups_of(problem) or task_names_of(problem), strict=True)
        chosen = [not pattern or pattern in own or bool(fnmatch.filter(own, pattern)) for own in names]
        if not any(chosen):
            raise js.InputError(f"--request names {pattern!r}, but no step or task is called so")
        memory = np.where(chosen, used if text == "used" else amount(text, "size", "--request"), memory)
    return memory if memory.any() else None


def lowered(loaded: Loaded, memory: np.ndarray) -> np.ndarray | None:
    """`[n]` requests that would have sufficed, if any is lower."""
    used = _used(loaded)
    _, step = np.unique(groups_of(loaded.problem) or range(len(used)), return_inverse=True)
    most = np.zeros(len(used))
    np.maximum.at(most, step, used)
    lower = np.where(most[step] > 0, np.minimum(HEADROOM * most[step], memory), memory)
    return lower if (lower < memory).any() else None


def _used(loaded: Loaded) -> np.ndarray:
    workflow = loaded.workflow
    for memory in workflow.used_memory, workflow.memory if workflow.memory_measured else None:
        if memory is not None:
            return memory
    return np.zeros(len(loaded.problem.times))


def delays(loaded: Loaded, overhead: str | None, rate: float | None) -> tuple[float, float | None]:
    """The overhead of a task and the rate of starts: as given, or else as the recorded run shows them."""
    workflow, source = loaded.workflow, "as given"
    added, limit = options.time_of(loaded, overhead, "--overhead"), options.rate_of(loaded, rate)
    if added is None and limit is None and workflow.run:
        # Above the median lie the tasks that also waited in a queue.
        beyond = workflow.run.ended - workflow.run.began - loaded.problem.times[:, 0]
        added = float(np.median(beyond[beyond >= 0])) if (beyond >= 0).any() else None
        source = "the median in the trace; see --overhead"
    elif added is None and limit is None and workflow.recorded_makespan and workflow.recorded_machines:
        run = Recorded(loaded.problem, workflow.recorded_machines, workflow.recorded_makespan)
        fit = calibrated([run], BYTES_A_SECOND, is_known=True)
        added, limit = fit.overhead, 1 / fit.spacing if fit.spacing else None
        source = "fitted to the recorded run; --overhead 0 leaves it out"
    words = [f"adds {summary.time_text(loaded, float(f'{added:.3g}'))} to each task"] if added else []
    words += [f"starts at most {limit / workflow.seconds_per_unit:.3g} tasks a second"] if limit else []
    if words:
        workflow.assumptions.append(f"the engine {' and '.join(words)} ({source})")
    return added or 0.0, limit
