"""A plan in SimGrid, as a program of its own: Debian's `python3-simgrid` is for the system's Python.

It reads a JSON object on standard input, and prints one with `finish` and the CPU `seconds` that it took.
"""

import functools
import json
import os
import subprocess
import sys
import time

PYTHON = os.environ.get("SIMGRID_PYTHON", "/usr/bin/python3")
# The plain max-min model, without TCP's corrections. Lazy updates would move times by about 1%.
_SETTINGS = {
    "network/model": "CM02",
    "network/crosstraffic": 0,
    "network/TCP-gamma": 0,
    "network/optim": "Full",
    "surf/precision": 1e-12,
}


@functools.cache
def available():
    return (
        os.path.exists(PYTHON)
        and not subprocess.run([PYTHON, "-c", "import simgrid"], capture_output=True).returncode
    )


def simulate(problem, schedule):
    """For one latency, whole data, one core a task, no files, and no link slower than its ports."""
    processor = schedule.processor.tolist()
    case = {
        "time": [float(problem.times[task, own]) for task, own in enumerate(processor)],
        "processor": processor,
        "machine": problem.machine[schedule.processor].tolist(),
        "order": schedule.order.tolist(),
        "edges": [
            [*pair, data] for pair, data in zip(problem.edges.tolist(), problem.data.tolist(), strict=True)
        ],
        "port": problem.port.tolist(),
        "latency": float(problem.latency.max()),
    }
    ended = subprocess.run(
        [PYTHON, "-P", __file__], input=json.dumps(case), capture_output=True, text=True, check=True
    )
    return json.loads(ended.stdout)


def _run(case):
    """Tasks and transfers are actors. A task waits for its inputs, and for the one before on its core."""
    import simgrid

    began, tasks = time.process_time(), len(case["time"])
    engine = simgrid.Engine(
        ["plan", "--log=root.thresh:error", *(f"--cfg={k}:{v}" for k, v in _SETTINGS.items())]
    )
    switch, hosts = simgrid.NetZone.create_star_zone("switch"), []
    for number, rate in enumerate(case["port"]):
        hosts.append(host := switch.create_host(f"machine {number}", 1.0))
        link = switch.create_split_duplex_link(f"port {number}", rate).set_latency(case["latency"] / 2).seal()
        switch.add_route(
            host.netpoint,
            None,
            None,
            None,
            [simgrid.LinkInRoute(link, simgrid.LinkInRoute.Direction.UP)],
            True,
        )
    switch.seal()
    edges, last = list(case["edges"]), {}
    for task in (task for task in case["order"] if case["time"][task]):
        edges += [(last[case["processor"][task]], task, 0)] if case["processor"][task] in last else []
        last[case["processor"][task]] = task
    waiting, outward, finish = [0] * tasks, [[] for _ in range(tasks)], [None] * tasks
    for parent, child, data in edges:
        waiting[child] += 1
        outward[parent].append((child, data))

    def host_of(task):
        return hosts[case["machine"][task]]

    def arrive(task):
        waiting[task] -= 1
        if not waiting[task]:
            simgrid.Actor.create("task", host_of(task), work, task)

    def send(parent, child, data):
        simgrid.Comm.sendto(host_of(parent), host_of(child), round(data))
        arrive(child)

    def work(task):
        simgrid.this_actor.sleep_for(case["time"][task])
        finish[task] = simgrid.Engine.clock
        for child, data in outward[task]:
            if case["machine"][child] == case["machine"][task]:
                arrive(child)
            else:
                simgrid.Actor.create("transfer", host_of(task), send, task, child, data)

    for task in (task for task in range(tasks) if not waiting[task]):
        simgrid.Actor.create("task", host_of(task), work, task)
    engine.run()
    return {"finish": finish, "seconds": time.process_time() - began}


if __name__ == "__main__":
    print(json.dumps(_run(json.load(sys.stdin))))
