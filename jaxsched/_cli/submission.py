"""What a problem's files ask of Slurm beyond what the problem holds."""

import dataclasses

from jaxsched._io.platforms.needs import need_of
from jaxsched._io.reading import Loaded
from jaxsched._io.schedules.slurm_requests import GPUS, LICENSE, Submission
from jaxsched._model.resources import MEMORY


def with_requests(submission: Submission, loaded: Loaded) -> Submission:
    """A file's memory, GPUs and licences are asked for even if no machine states any."""
    # Finding a need changes the workflow's notes, which the summary shows.
    workflow = dataclasses.replace(
        loaded.workflow, amounts=dict(loaded.workflow.amounts), reading=[""], warnings=[]
    )
    names = MEMORY, *GPUS, *(name for name in workflow.amounts if name.startswith(LICENSE))
    return dataclasses.replace(
        submission,
        needs={name: need for name in names if (need := need_of(workflow, name)) is not None},
        measured=workflow.memory_measured,
        names_nodes=workflow.allowed is not None,
    )
