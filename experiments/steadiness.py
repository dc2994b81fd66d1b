"""What `replan` gains for each task that it moves, after an overrun or a breakdown; and how long it takes.

python -m experiments.steadiness moves command [--seconds 0.5] [--seeds 6]
"""

import dataclasses
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np

import jaxsched as js
from experiments import report
from experiments.shops_parts.instances import flexible_shop

# The prices of a move, as multiples of the default.
PRICES = {"only sliding": np.inf, "4 times the default": 4, "the default": 1, "a quarter": 0.25, "0": 0}


def _problems(seed):
    shop = flexible_shop(13, 5, 6, 2, 0.3, seed)
    due = np.random.default_rng(seed).uniform(0.5, 1, 13) * js.lower_bound(shop)
    yield "a shop of 65 operations, tardiness", shop.replace(job=np.arange(65) // 5, job_due=due), "tardiness"
    yield "a graph of 100 tasks, makespan", js.generators.layered(100, 8, seed=seed), "makespan"


def _events(solution, random):
    """A task that runs after a quarter of the plan overruns, or its machine is down, for a tenth of it."""
    plan = solution.schedule
    now, length = plan.makespan / 4, plan.makespan / 10
    task = random.choice(np.flatnonzero((plan.start < now) & (now < plan.finish)))
    finish = plan.finish + length * (np.arange(len(plan.start)) == task)
    yield "an overrun", dataclasses.replace(plan, finish=finish), now, {}
    yield "a breakdown", plan, now, {"down": {int(plan.processor[task]): (now, now + length)}}


def moves(options):
    found = {}
    for seed in range(options.seeds):
        for name, problem, objective in _problems(seed):
            solution = js.solve(problem, 2, seed=seed, objective=objective, exact=False)
            for event, seen, now, more in _events(solution, np.random.default_rng(seed)):
                more |= {"objective": objective}
                usual = js.replan(problem, seen, now, generations=0, **more).move_cost
                for title, factor in PRICES.items():
                    new = js.replan(
                        problem, seen, now, seconds=options.seconds, move_cost=factor * usual, **more
                    )
                    gain = 100 * (1 - new.objective / new.sliding)
                    found.setdefault((name, event), {}).setdefault(title, []).append((len(new.moves), gain))
    rows = [
        [
            *case,
            *(
                "{:.1f} moves, {}".format(np.mean(own, 0)[0], report.spread(np.transpose(own)[1], ".1f"))
                for own in prices.values()
            ),
        ]
        for case, prices in found.items()
    ]
    report.print_table("Moves, and the per cent gained over sliding", ("problem", "after", *PRICES), rows)


def command(options):
    """The whole command on 500 tasks, less its `seconds`, in imports of `jax.numpy`."""

    def timed(*arguments):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", *map(str, arguments)], check=True, capture_output=True)
        return time.perf_counter() - began

    problem = js.generators.layered(500, 8)
    solution, program = js.solve(problem, 1), "from jaxsched._cli.app import main; main()"
    with tempfile.TemporaryDirectory() as folder:
        files = [pathlib.Path(folder, name) for name in ("problem.json", "plan.csv", "new.csv")]
        js.write(problem, files[0])
        js.write(problem, files[1], solution)
        arguments = "replan", *files[:2], "--now", solution.makespan / 4, "--lost", 1, "-o", files[2]
        ratios = [(timed(program, *arguments) - 1) / timed("import jax.numpy") for _ in range(options.seeds)]
    print(f"\nBeyond its second, the command takes {report.spread(ratios, '.1f')} imports")


if __name__ == "__main__":
    report.run_parts(__doc__, {"moves": moves, "command": command}, cpu_seconds=0.5)
