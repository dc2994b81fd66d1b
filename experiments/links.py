"""Shared ports: our plans beside HEFT's, and our simulation beside SimGrid's and beside recorded runs.

python -m experiments.links plans [--seconds 5] [--seeds 1]
python -m experiments.links simgrid growth reality
"""

import collections
import statistics
import time
import timeit
import warnings

import numpy as np

import jaxsched as js
from experiments import report
from experiments.peers import simgrid_replay
from jaxsched._apps.simulate.recorded import Recorded, calibrated
from jaxsched._heuristics.on_host import heft_on_host
from jaxsched._io.reading import load
from jaxsched._model.ports import without_ports

GBIT = 125e6
RUNS = "wfcommons/v1.5"
WORKFLOWS = [
    ("dax/CyberShake_100.xml", GBIT),
    ("dax/Montage_100.xml", GBIT / 10),
    (f"{RUNS}/srasearch-chameleon-50a-001.json", GBIT / 10),
    (f"{RUNS}/montage-chameleon-2mass-015d-001.json", GBIT),
    (f"{RUNS}/montage-chameleon-2mass-015d-001.json", GBIT / 10),
    (f"{RUNS}/epigenomics-chameleon-hep-6seq-100k-001.json", GBIT / 10),
    (f"{RUNS}/1000genome-chameleon-2ch-100k-001.json", GBIT / 10),
]
SUITE = [(f"dag-suite/layered-{name}.json", 1.0) for name in ("100x8-ccr1", "100x8-ccr5", "300x8-ccr1")]
# The machines' speeds, and the cores of each.
PLATFORMS = {"4 x 4": ([1, 1, 1.5, 2], 4), "8 x 1": ([1, 1, 1, 1, 1.5, 1.5, 2, 2], 1)}


def on_platform(tasks, bandwidth, speeds, cores):
    """Each edge is a transfer of its own. A problem with a time for each processor keeps those."""
    times = tasks.times[:, : len(speeds)] if tasks.times.shape[1] > 1 else tasks.times / np.array(speeds)
    machine = np.repeat(np.arange(len(speeds)), cores)
    links, edges = (
        np.where(machine[:, None] == machine, np.inf, bandwidth),
        np.column_stack([tasks.edges, tasks.data]),
    )
    return js.Problem.create(times[:, machine], edges, links, machine=machine, port=bandwidth)


def cases(files):
    for file, bandwidth in files:
        tasks = js.read(report.data_folder() / file, **({} if bandwidth == 1 else {"processors": 1}))
        for name, platform in PLATFORMS.items():
            rate = f" at {bandwidth / GBIT:g} Gbit/s" * (bandwidth != 1)
            yield (
                f"{file.rpartition('/')[2].partition('.')[0]}{rate}, {name}",
                on_platform(tasks, bandwidth, *platform),
            )


def plans(options):
    for title, files in ("workflows", WORKFLOWS), ("dag-suite", SUITE):
        rows, ratios = [], []
        for name, problem in cases(files):
            found = [js.solve(problem, options.seconds, seed=seed) for seed in range(options.seeds)]
            heft, promise = found[0].heft_makespan, heft_on_host(without_ports(problem)).makespan
            ratios.append([one.makespan / heft for one in found])
            others = (
                f"{heft / promise:.2f}",
                f"{found[0].lower_bound / heft:.3f}",
                f"{found[0].compile_seconds:.0f}",
            )
            rows.append([name, report.spread(ratios[-1], ".3f"), *others])
        rows.append(["geometric mean", report.spread(np.exp(np.log(ratios).mean(axis=0)), ".3f"), "", "", ""])
        header = "case", "ours", "HEFT over its promise", "our bound", "compiling"
        report.print_table(
            f"{title}: simulated makespans over HEFT's, in {options.seconds:g} s", header, rows
        )


def simulation_seconds(problem, plan):
    """The CPU seconds of three simulations, after one that warms up."""
    return np.array(
        timeit.repeat(lambda: js.simulate(problem, plan), timer=time.process_time, repeat=4, number=1)[1:]
    )


def simgrid(options):
    """HEFT's plans and ours; and the largest recorded run, for the time."""
    errors, rows = [], []
    for _, problem in cases(WORKFLOWS + SUITE):
        for plan in heft_on_host(problem), js.solve(problem, 0.2).schedule:
            theirs = np.array(simgrid_replay.simulate(problem, plan)["finish"])
            errors.append(np.abs(js.simulate(problem, plan).finish - theirs).max() / theirs.max())
    print(f"\nOn {len(errors)} plans, finishes are within {max(errors):.1e} makespans of SimGrid's")
    for name, problem in cases(
        [(f"{RUNS}/montage-chameleon-dss-15d-001.json", rate) for rate in (GBIT, GBIT / 10)]
    ):
        plan = heft_on_host(problem)
        ours = simulation_seconds(problem, plan)
        theirs = [simgrid_replay.simulate(problem, plan)["seconds"] for _ in ours]
        rows.append([name, report.spread(ours), report.spread(theirs)])
    report.print_table("One simulation of 2,122 tasks, in CPU seconds", ("case", "ours", "SimGrid"), rows)


def growth(options):
    rows = []
    for name, platform in PLATFORMS.items():
        seconds = []
        for tasks in 1000, 10_000:
            problem = on_platform(js.generators.layered(tasks, 8, ccr=1), 1.0, *platform)
            plan = heft_on_host(problem)
            seconds.append(simulation_seconds(problem, plan))
        rows.append(
            [name, *map(report.spread, seconds), f"{np.median(seconds[1]) / np.median(seconds[0]):.1f}"]
        )
    report.print_table(
        "One simulation of a layered graph, in CPU seconds", ("on", "1,000", "10,000", "ratio"), rows
    )


def reality(options):
    """Each recorded run on its own machines: as it is, and after a fit to another run of its workflow."""
    groups, rows, before, after = collections.defaultdict(dict), [], [], []
    for path in sorted((report.data_folder() / RUNS).glob("*.json")):
        loaded = load(path, unlimited=True)
        run = Recorded(loaded.problem, loaded.workflow.recorded_machines, loaded.workflow.recorded_makespan)
        if run.cores:
            groups[path.stem.partition("-")[0]][path.stem] = run
    # Its trace names no machine. No task used more than two cores, and hardly any two ran together.
    folder = report.data_folder() / "runs/chipseq"
    loaded = load(folder / "execution_trace.txt", edges=folder / "pipeline_dag.dot", unlimited=True)
    groups["chipseq"]["chipseq, on 2 cores"] = Recorded(
        loaded.problem, [2], loaded.workflow.recorded_makespan
    )
    for runs in groups.values():
        fits = {name: calibrated([run], GBIT, False) for name, run in runs.items()}
        for name, run in runs.items():
            others = [run.predicted(*fit[:3]) / run.makespan for other, fit in fits.items() if other != name]
            before.append(run.predicted(0, 0, GBIT) / run.makespan)
            after += others
            machines = f"{len(run.cores)}, {sum(run.cores)}"
            rows.append(
                [
                    name,
                    machines,
                    f"{before[-1]:.2f}",
                    f"{fits[name].overhead:.1f}, {fits[name].spacing:.1f}",
                    *[", ".join(f"{x:.2f}" for x in others)],
                ]
            )
    header = "run", "machines, cores", "as it is", "overhead and spacing, s", "fitted to each other run"
    report.print_table("The predicted makespan over the recorded", header, rows)
    for title, ratios in ("As they are", before), ("Fitted to another run", after):
        errors = [abs(ratio - 1) for ratio in ratios]
        within = sum(error <= 0.2 for error in errors)
        print(f"{title}: median error {statistics.median(errors):.0%}; {within} of {len(errors)} within 20%")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", category=UserWarning, message="(?!jaxsched's CUDA)")
    report.run_parts(
        __doc__, {part.__name__: part for part in (plans, simgrid, growth, reality)}, cpu_seconds=5
    )
