"""Simulated runs with noisy durations and one machine lost: `replan` beside running HEFT again.

python -m experiments.replanning [--seeds 8] [--only NAME]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator

import numpy as np

import jaxsched as js
from experiments.report import data_folder, hardware, print_table, spread
from jaxsched._apps.replan.progress import past_of
from jaxsched._apps.replan.remaining import Remainder

VARIATION = 0.3
# When plans are made anew, as shares of the first plan's makespan. The machine is lost at the second.
MOMENTS = 0.2, 0.4, 0.6, 0.8
Policy = Callable[[js.Problem, js.Schedule, float, list[int]], js.Schedule]


def problems() -> Iterator[tuple[str, js.Problem]]:
    for name in "Montage_100", "CyberShake_100", "Inspiral_100":
        problem = js.read(data_folder() / f"dax/{name}.xml", processors=8)
        yield name, problem.scaled(speed=np.linspace(1, 2, 8))
    for name in "100x8-ccr0.25", "100x8-ccr1", "100x8-ccr5", "300x8-ccr1":
        yield f"layered-{name}", js.read(data_folder() / f"dag-suite/layered-{name}.json")


def by_replan(problem: js.Problem, seen: js.Schedule, now: float, lost: list[int]) -> js.Schedule:
    return js.replan(problem, seen, now, lost, seconds=1, move_cost=0).schedule


def by_heft(problem: js.Problem, seen: js.Schedule, now: float, lost: list[int]) -> js.Schedule:
    rest = Remainder(problem, past_of(problem, seen, now, lost))
    return rest.joined(js.solve(rest.problem, method="heft").schedule)


def by_better_of_both(problem: js.Problem, seen: js.Schedule, now: float, lost: list[int]) -> js.Schedule:
    return js.replan(problem, seen, now, lost, method="heft", move_cost=0).schedule


def carried_out(truth: js.Problem, plan: js.Schedule, now: float) -> js.Schedule:
    """The true times if the plan is followed from `now` on. Earlier starts are history."""
    start, finish, free = plan.start.copy(), plan.finish.copy(), np.zeros(len(truth.available))
    for task in plan.order:
        here = plan.processor[task]
        if plan.start[task] >= now:
            start[task] = max(now, free[here] if truth.times[task, here] else 0)
            for edge in np.flatnonzero(truth.edges[:, 1] == task):
                parent = truth.edges[edge, 0]
                link = plan.processor[parent], here
                delay = (
                    0 if link[0] == here else truth.latency[link] + truth.data[edge] / truth.bandwidth[link]
                )
                start[task] = max(start[task], finish[parent] + delay)
        finish[task] = start[task] + truth.times[task, here]
        free[here] = max(free[here], finish[task])
    return js.Schedule(plan.processor, start, finish, plan.order, finish.max())


def as_seen(problem: js.Problem, run: js.Schedule, now: float) -> js.Schedule:
    """What is known at `now`. A task that overruns is guessed to need a tenth of its time more."""
    expected = problem.times[np.arange(len(run.start)), run.processor]
    start = np.minimum(run.start, now)
    finish = np.where(run.finish <= now, run.finish, np.maximum(start + expected, now + expected / 10))
    return js.Schedule(run.processor, start, finish, run.order, finish.max())


def simulated(problem: js.Problem, policy: Policy, seed: int) -> float:
    """The true makespan. Every policy starts from HEFT's plan, and meets the same durations and loss."""
    random, sigma = np.random.default_rng(seed), np.sqrt(np.log1p(VARIATION**2))
    factors = random.lognormal(-(sigma**2) / 2, sigma, (len(problem.times), 1))
    truth, victim = (
        problem.replace(times=problem.times * factors),
        int(random.integers(len(problem.available))),
    )
    first = js.solve(problem, method="heft").schedule
    run, moments = carried_out(truth, first, 0), first.makespan * np.array(MOMENTS)
    for now in moments:
        lost = [victim] if now >= moments[1] else []
        run = carried_out(truth, policy(problem, as_seen(problem, run, now), now, lost), now)
    js.check(truth, run)
    assert (run.finish[run.processor == victim] <= moments[1]).all()
    return float(run.makespan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--only", default="", help="only problems whose name holds this")
    arguments = parser.parse_args()
    print(hardware())
    rows, ratios = [], []
    for name, problem in problems():
        if arguments.only in name:
            heft, better, ours = (
                np.array([simulated(problem, policy, seed) for seed in range(arguments.seeds)])
                for policy in (by_heft, by_better_of_both, by_replan)
            )
            ratios += list(ours / heft)
            shares = spread(better / heft, ".3f"), spread(ours / heft, ".3f")
            rows.append([name, f"{heft.mean():.1f}", *shares, f"{(ours < heft).sum()} of {len(ours)}"])
    header = "problem", "HEFT again", "HEFT or the old plan", "replan", "replan ends sooner"
    print_table("True makespan, and over that of HEFT again: mean (least to greatest)", header, rows)
    error = np.std(ratios, ddof=1) / np.sqrt(len(ratios))
    print(f"\nAll runs: {np.mean(ratios):.3f}, standard error {error:.3f}.", end=" ")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
