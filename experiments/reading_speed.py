"""Time and memory to read 10,000 and 100,000 tasks in each format, and time to refuse too many.

python -m experiments.reading_speed [FORMAT...]
"""

import concurrent.futures
import contextlib
import json
import multiprocessing
import pathlib
import sys
import tempfile
import time

import networkx

import jaxsched as js
from experiments import report
from jaxsched._io.text import sizes


def parents(task: int) -> list[int]:
    return sorted({task // 2, task - 1}) if task else []


def pairs(tasks: int) -> list[tuple[int, int]]:
    return [(parent, task) for task in range(tasks) for parent in parents(task)]


def own(tasks: int) -> str:
    return json.dumps({"times": [[1.5, 2, 3, 4]] * tasks, "edges": [(*pair, 7) for pair in pairs(tasks)]})


def wfformat(tasks: int) -> str:
    graph = [
        {"id": f"t{task}", "parents": [f"t{parent}" for parent in parents(task)], "outputFiles": [f"f{task}"]}
        | {"inputFiles": [f"f{parent}" for parent in parents(task)]}
        for task in range(tasks)
    ]
    files = [{"id": f"f{task}", "sizeInBytes": 7} for task in range(tasks)]
    runs = [{"id": f"t{task}", "runtimeInSeconds": 1.5} for task in range(tasks)]
    body = {"specification": {"tasks": graph, "files": files}, "execution": {"tasks": runs}}
    return json.dumps({"workflow": body})


def saga(tasks: int) -> str:
    nodes = [{"name": f"t{task}", "cost": 1.5} for task in range(tasks)]
    edges = [{"source": f"t{parent}", "target": f"t{child}", "size": 7} for parent, child in pairs(tasks)]
    return json.dumps({"task_graph": {"tasks": nodes, "dependencies": edges}})


def dax(tasks: int) -> str:
    uses = '<uses file="f{}" link="{}" size="7"/>'.format
    lines = (
        f'<job id="t{task}" runtime="1.5">{uses(task, "output")}'
        + "".join(uses(parent, "input") for parent in parents(task))
        + f'</job><child ref="t{task}">'
        + "".join(f'<parent ref="t{parent}"/>' for parent in parents(task))
        + "</child>\n"
        for task in range(tasks)
    )
    return f"<adag>{''.join(lines)}</adag>"


def gxl(tasks: int) -> str:
    weight = '<attr name="Weight"><int>7</int></attr>'
    nodes = "".join(f'<node id="{task}">{weight}</node>\n' for task in range(tasks))
    edges = "".join(f'<edge from="{parent}" to="{child}">{weight}</edge>\n' for parent, child in pairs(tasks))
    return f"<gxl><graph>{nodes}{edges}</graph></gxl>"


def dot(tasks: int) -> str:
    nodes = "".join(f"{task} [Weight=1.5];\n" for task in range(tasks))
    edges = "".join(f"{parent} -> {child} [Weight=7];\n" for parent, child in pairs(tasks))
    return f"digraph {{\n{nodes}{edges}}}"


def pegasus(tasks: int) -> str:
    jobs = (
        f"- {{type: job, id: {task}, profiles: {{pegasus: {{runtime: 1.5}}}}}}\n" for task in range(tasks)
    )
    edges = (f"- {{id: {parent}, children: [{child}]}}\n" for parent, child in pairs(tasks))
    return f"pegasus: 5.0\njobs:\n{''.join(jobs)}jobDependencies:\n{''.join(edges)}"


def digraph(tasks: int) -> networkx.DiGraph:
    graph = networkx.DiGraph()
    graph.add_nodes_from(range(tasks), weight=1.5)
    graph.add_edges_from(pairs(tasks), weight=7)
    return graph


def graphml(tasks: int) -> str:
    return "\n".join(networkx.generate_graphml(digraph(tasks)))


def gml(tasks: int) -> str:
    return "\n".join(networkx.generate_gml(digraph(tasks)))


def node_link(tasks: int) -> str:
    return json.dumps(networkx.node_link_data(digraph(tasks), edges="edges"))


def stg(tasks: int) -> str:
    rows = ([task, 2, len(parents(task)), *parents(task)] for task in range(tasks))
    return f"{tasks - 2}\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)


def etc(tasks: int) -> str:
    return f"{tasks} 4\n" + "1.5\n" * (4 * tasks)


def csv(tasks: int) -> str:
    rows = (f"t{task},1.5,{';'.join(f't{parent}' for parent in parents(task))}\n" for task in range(tasks))
    return "task,duration,depends on\n" + "".join(rows)


WRITERS = {
    writer.__name__: writer
    for writer in (own, wfformat, saga, dax, pegasus, gxl, graphml, gml, node_link, dot, stg, etc, csv)
}


def peak_megabytes() -> float:
    status = dict(line.split(":", 1) for line in pathlib.Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1000


def measure(paths: list[pathlib.Path]) -> list[tuple[float, float]]:
    """Seconds, and the megabytes by which the peak has grown, for files of rising size."""
    js.read(paths[0], processors=4)
    before, found = peak_megabytes(), []
    for path in paths[1:]:
        began = time.perf_counter()
        with contextlib.suppress(*([js.InputError] if path == paths[-1] else [])):
            js.read(path, processors=4)
        found.append((time.perf_counter() - began, peak_megabytes() - before))
    return found


def main() -> None:
    rows = []
    for name in sys.argv[1:] or WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            paths = [pathlib.Path(folder, str(tasks)) for tasks in (10, 10_000, 100_000, sizes.TASKS + 100)]
            for path in paths:
                path.write_text(WRITERS[name](int(path.name)))
            # A process of its own, since a peak never falls.
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                small, large, refused = pool.submit(measure, paths).result()
        ratios = [f"{after / max(before, 1e-9):.1f}" for before, after in zip(small, large, strict=True)]
        rows.append([name, f"{large[0]:.2f}", f"{large[1]:.0f}", *ratios, f"{refused[0]:.2f}"])
    header = ["format", "seconds", "MB", "time ratio", "memory ratio", "seconds to refuse"]
    report.print_table("100,000 tasks, and the ratios to 10,000", header, rows)


if __name__ == "__main__":
    main()
