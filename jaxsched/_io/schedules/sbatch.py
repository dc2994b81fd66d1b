"""A schedule as a shell script that submits it to Slurm: `submit.sh`, and a line for each job."""

import hashlib
import importlib.resources
import shlex
import urllib.parse
import warnings

from jaxsched._io.schedules.slurm_dependencies import SlurmJob, jobs_of
from jaxsched._io.schedules.slurm_requests import JobRequest, Submission, check_names, lost_nodes, requests_of
from jaxsched._model.display import plan_of, task_names_of
from jaxsched._model.problem import Problem
from jaxsched._model.schedule import Result, Schedule

# A nice value also counts against other users' jobs, so it stays small. Among equals the earlier job wins.
_MOST_NICE = 100
_GATE = JobRequest(["--nodes=1", "--cpus-per-task=1", "--mem=100M"], limit=5)


def dump(problem: Problem, result: Schedule | Result, submission: Submission) -> str:
    """The problem has no padding."""
    check_names(problem, submission)
    if submission.seconds_per_unit is None:
        warnings.warn(
            "the times have no unit, so the jobs get no time limit and no release: "
            'give one in the file, as in "duration (min)", or in Python with seconds_per_unit=',
            stacklevel=4,
        )
    schedule, names = plan_of(problem, result), task_names_of(problem)
    requests = list(requests_of(problem, schedule, submission))
    jobs = jobs_of(problem, schedule, submission)
    # The record of submitted jobs tells plans apart by this.
    plan = hashlib.sha256(repr((names, requests, jobs, submission.now)).encode()).hexdigest()[:12]
    lines = [
        importlib.resources.files(__package__).joinpath("submit.sh").read_text("utf-8"),
        f"plan={plan} replanned={'' if submission.now is None else 1}",
        f"lost={shlex.quote(','.join(lost_nodes(problem, submission)))}",
    ]
    for place, job in enumerate(jobs):
        if job.task is None:
            lines.append(_line(f":{plan}:{place}", "jaxsched-gate", "gate", _GATE, job, 0))
            continue
        name, flags = names[job.task], ["holds"] * job.holds
        if submission.now is not None and schedule.start[job.task] < submission.now:
            flags += ["started"] + ["finished"] * bool(schedule.finish[job.task] <= submission.now)
        nice = place * min(len(jobs), _MOST_NICE) // len(jobs)
        key = urllib.parse.quote(name) or "%"
        lines.append(_line(key, name, ",".join(flags), requests[job.task], job, nice))
    return "\n".join([*lines, "submit_all", ""])


def _line(key: str, name: str, flags: str, request: JobRequest, job: SlurmJob, nice: int) -> str:
    """A call of the script's function `job`."""
    numbers = map(str, (request.planned, request.limit, request.release))
    waits = (" ".join(map(str, places)) for places in (job.after_ok, job.after_any))
    nodes = ",".join(request.nodes)
    return shlex.join(["job", key, name, flags, *numbers, nodes, *waits, *request.options, f"--nice={nice}"])
