"""`plan.sh` beside a plain `afterok` script on a real Slurm. Sleeps stand for the work. It needs root.

python -m experiments.plan_script [--repeats 3] [--seed 0]

The runs of a repeat overlap, each on three nodes of its own. They begin in a random order.
"""

import argparse
import csv
import itertools
import pathlib
import shlex
import subprocess
import tempfile
import time
from random import Random

import jaxsched as js
from experiments import report
from tests.slurm_cluster import cluster

INPUTS = pathlib.Path(__file__).parent.parent / "tests/faults/engines"
CASES = "idle", "busy", "drained", "failure", "overrun"
WAYS = "plain", "default", "pinned"
BUSY_SECONDS, FAILS, OVERRUNS, OVERRUN = 80, "solve b", "solve c", 3
# With a drained node, a pinned plan never ends.
RUNS = [run for run in itertools.product(CASES, WAYS) if run != ("drained", "pinned")]


def job_script(rows, case):
    lines = ["#!/bin/bash", "case $1 in"]
    for row in rows:
        name, seconds = row["job"], float(row["duration (s)"])
        seconds *= OVERRUN if (case, name) == ("overrun", OVERRUNS) else 1
        status = int((case, name) == ("failure", FAILS))
        lines.append(f"{shlex.quote(name)}) sleep {seconds}; date +%s.%N >> ends; exit {status};;")
    return "\n".join([*lines, "esac", ""])


def plain_script(rows):
    """What a user would write: the file's order, its cores and memory, and `afterok` for the parents."""
    lines, number = ["set -e", "shift"], {row["job"]: at for at, row in enumerate(rows)}
    for at, row in enumerate(rows):
        parents = "".join(f":$j{number[name.strip()]}" for name in row["depends on"].split(",") if name)
        waits = f"--dependency=afterok{parents} --kill-on-invalid-dep=yes" if parents else ""
        asks = f"-c {row['cores']} --mem={row['memory (GiB)']}G {waits}"
        lines.append(f'j{at}=$(sbatch --parsable {asks} "$@" job.sh {shlex.quote(row["job"])})')
    return "\n".join(lines)


def prepare(folder, rows, case, way, plan):
    folder.mkdir()
    (folder / "job.sh").write_text(job_script(rows, case))
    if way == "plain":
        (folder / "plan.sh").write_text(plain_script(rows))
        return
    platform = folder / "cluster.toml"
    platform.write_text((INPUTS / "cluster.toml").read_text().replace('"node"', f'"{folder.name}"'))
    problem = js.read(INPUTS / "jobs.csv", platform=platform)
    js.write(problem, folder / "plan.sh", plan, seconds_per_unit=1, pin=way == "pinned")


def repeat(root, rows, plan, random):
    """The seconds from a script's start to the last task's end, for each run."""
    names = [f"{case}_{way}" for case, way in RUNS]
    for name, run in zip(names, RUNS, strict=True):
        prepare(root / name, rows, *run, plan)
    partitions = "\n".join(f"PartitionName={name} Nodes={name}-[0-2] MaxTime=120" for name in names)
    with cluster(partitions, [f"{name}-{at}" for name in names for at in range(3)]) as slurm:
        began = {}
        for name in random.sample(names, len(names)):
            time.sleep(random.uniform(0.5, 1.5))
            if name.startswith("drained"):
                slurm.call("scontrol", "update", f"NodeName={name}-0", "State=DRAIN", "Reason=experiment")
            if name.startswith("busy"):
                other = "-J", "other", "-p", name, "-w", f"{name}-0", "-c8", "-t2", "-o/dev/null"
                slurm.call("sbatch", *other, f"--wrap=sleep {BUSY_SECONDS}")
                slurm.wait_until(lambda: "other" not in slurm.queue(states="PENDING"))
            began[name] = time.time()
            command = "bash", "plan.sh", "job.sh", "-p", name
            subprocess.run(command, cwd=root / name, stdout=subprocess.DEVNULL, check=True)
        slurm.wait_until(lambda: time.sleep(1) or not set(slurm.queue()) - {"other"}, 300)
    ends = [[float(end) for end in (root / name / "ends").read_text().split()] for name in names]
    for (case, _), ended in zip(RUNS, ends, strict=True):
        assert len(ended) == len(rows) - 2 * (case == "failure")
    return {run: max(ended) - began[name] for run, name, ended in zip(RUNS, names, ends, strict=True)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0, help="of the first plan; each repeat has the next")
    options = parser.parse_args()
    print(report.hardware(), flush=True)
    rows = list(csv.DictReader((INPUTS / "jobs.csv").read_text().splitlines()))
    problem, repeats = js.read(INPUTS / "jobs.csv", platform=INPUTS / "cluster.toml"), []
    for seed in range(options.seed, options.seed + options.repeats):
        plan = js.solve(problem, seconds=1, seed=seed)
        with tempfile.TemporaryDirectory() as root:
            repeats.append(repeat(pathlib.Path(root), rows, plan, Random(seed)))

    def seconds(*run):
        return report.spread((one[run] for one in repeats), ".0f") if run in RUNS else "never ends"

    def ratio(case):
        return report.spread(one[case, "default"] / one[case, "plain"] for one in repeats)

    report.print_table(
        "Seconds until the last job ends",
        ["cluster", "plain script", "plan.sh", "plan.sh over plain", "with --pin"],
        [[c, seconds(c, "plain"), seconds(c, "default"), ratio(c), seconds(c, "pinned")] for c in CASES],
    )
