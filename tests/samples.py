"""One small workflow, written by hand or by NetworkX in every format that we read."""

import json

import networkx
import numpy as np
import yaml

import jaxsched as js

NAMES = ["fetch", "left", "right", "ship"]
WORK = [2.0, 3.5, 1200.25, 1.0]
EDGES = {("fetch", "left"): 10, ("fetch", "right"): 20, ("left", "ship"): 30, ("right", "ship"): 0}


def _files(task, end):
    return [(f"{pair[0]}-{pair[1]}.dat", size) for pair, size in EDGES.items() if pair[end] == task]


def _parents(task):
    return [parent for parent, child in EDGES if child == task]


def _wfformat():
    tasks = [
        {
            "id": name,
            "name": "step",
            "parents": _parents(name),
            "inputFiles": [file for file, _ in _files(name, 1)],
            "outputFiles": [file for file, _ in _files(name, 0)],
        }
        for name in NAMES
    ]
    files = [{"id": file, "sizeInBytes": size} for name in NAMES for file, size in _files(name, 0)]
    runs = [{"id": name, "runtimeInSeconds": time} for name, time in zip(NAMES, WORK, strict=True)]
    execution = {"makespanInSeconds": 1500, "tasks": runs[::-1]}
    specification = {"tasks": tasks, "files": files}
    return {"schemaVersion": "1.5", "workflow": {"specification": specification, "execution": execution}}


def _old_wfformat():
    jobs = [
        {
            "name": name,
            "id": f"ID{time}",
            "runtime": time,
            "parents": _parents(name),
            "files": [
                {"name": file, "size": size, "link": link}
                for end, link in enumerate(("output", "input"))
                for file, size in _files(name, end)
            ],
        }
        for name, time in zip(NAMES, WORK, strict=True)
    ]
    return {"schemaVersion": "1.2", "workflow": {"jobs": jobs}}


def _dax():
    lines = ['<?xml version="1.0"?>', '<adag xmlns="http://pegasus.isi.edu/schema/DAX">']
    for name, time in zip(NAMES, WORK, strict=True):
        lines.append(f'<job id="{name}" name="step" runtime="{time}">')
        for end, link in enumerate(("output", "input")):
            lines += [
                f'<uses file="{file}" link="{link}" size="{size}"/>' for file, size in _files(name, end)
            ]
        lines.append("</job>")
    lines += [f'<child ref="{child}"><parent ref="{parent}"/></child>' for parent, child in EDGES]
    return "\n".join([*lines, "</adag>\n"])


def _pegasus():
    jobs = [
        {
            "id": name,
            "type": "job",
            "name": "step",
            "profiles": {"pegasus": {"runtime": time}},
            "uses": [
                {"lfn": file, "type": link, "size": size}
                for end, link in enumerate(("output", "input"))
                for file, size in _files(name, end)
            ],
        }
        for name, time in zip(NAMES, WORK, strict=True)
    ]
    links = [{"id": parent, "children": [child]} for parent, child in EDGES]
    return yaml.safe_dump({"pegasus": "5.0", "jobs": jobs, "jobDependencies": links})


def _gxl():
    weight = '<attr name="Weight"><float>{}</float></attr>'.format
    nodes = [f'<node id="{name}">{weight(time)}</node>' for name, time in zip(NAMES, WORK, strict=True)]
    edges = [f'<edge from="{u}" to="{v}">{weight(size)}</edge>' for (u, v), size in EDGES.items()]
    return "\n".join(['<gxl><graph id="g">', *nodes, *edges, "</graph></gxl>\n"])


def _digraph():
    graph = networkx.DiGraph()
    graph.add_nodes_from((name, {"weight": time}) for name, time in zip(NAMES, WORK, strict=True))
    graph.add_weighted_edges_from((u, v, size) for (u, v), size in EDGES.items())
    return graph


_SAGA = {
    "task_graph": {
        "tasks": [{"name": name, "cost": time} for name, time in zip(NAMES, WORK, strict=True)],
        "dependencies": [{"source": u, "target": v, "size": size} for (u, v), size in EDGES.items()],
    },
    "network": {
        "nodes": [{"name": "a", "speed": 1}, {"name": "b", "speed": 1}],
        "edges": [{"source": "a", "target": "b", "speed": 5}],
    },
}
_OWN = {
    "task_names": NAMES,
    "times": [[time, time] for time in WORK],
    "edges": [[NAMES.index(u), NAMES.index(v), size] for (u, v), size in EDGES.items()],
}

# Each of these holds exactly NAMES, WORK and EDGES.
GRAPHS = {
    "own.json": json.dumps(_OWN, indent=1),
    "wfformat.json": json.dumps(_wfformat(), indent=1),
    "old_wfformat.json": json.dumps(_old_wfformat(), indent=1),
    "saga.json": json.dumps(_SAGA, indent=1),
    "pegasus.xml": _dax(),
    "pegasus.yml": _pegasus(),
    "graph.gxl": _gxl(),
    "graph.graphml": "\n".join(networkx.generate_graphml(_digraph())),
    "graph.gml": "\n".join(networkx.generate_gml(_digraph())),
    "node_link.json": json.dumps(networkx.node_link_data(_digraph(), edges="links"), indent=1),
    "graph.dot": """digraph "g" {
fetch [Weight=2];
left [Weight=3.5];
fetch -> left [Weight=10];
right [Weight="1200.25"];
fetch -> right [Weight=20];
left -> ship [Weight=30];
right -> ship [Weight=0];
ship [Weight=1];
}
""",
}
TASK_LIST = 'task,duration,depends on\nfetch,2,\nleft,3.5,fetch\nright,1200.25,fetch\nship,1,"left, right"\n'
TIME_TABLE = "task,cpu,gpu\nfetch,2,\nleft,3.5,1\nright,1200.25,7\nship,,1\n"
OTHERS = {
    "list.csv": TASK_LIST,
    "table.csv": TIME_TABLE,
    "graph.stg": "2\n0 0 0\n1 4 1 0\n2 5 1 0\n3 0 2 1 2\n# CP Length : 5\n",
    "shop.txt": "2 3\n0 3 1 2 2 5\n2 4 0 1 1 6\n",
    "shop.fjs": "2 3 1.5\n2 2 1 3 3 5 1 2 2\n1 1 3 4\n",
    "identical.txt": "2\n3\n7\n5.5\n4\n",
    "durations.json": '{"t.py::a[{\\"times\\": [1]}]": 1.5, "version": 2}',
    "graph.tgff": """@HYPERPERIOD 9
@COMMUN_QUANT 0 {
0 4E3
}
@TASK_GRAPH 0 {
PERIOD 9
TASK src TYPE 1
TASK sink TYPE 0
ARC a0 FROM src to sink TYPE 0
HARD_DEADLINE d0 ON sink AT 8
}
@PE 0 {
# price
70
#------
# type version valid task_time preempt_time
0 0 1 2 9
1 0 0 0 9
}
@PE 1 {
# type version exec_time
0 0 3
1 0 5
1 1 4
}
""",
    "matrix.0": "3 2\n1.5\n2.5\n3.5\n4.5\n0.00\n6.5\n",
}
PLATFORM = """bandwidth = "80 bit/s"
latency = "500 ms"

[[machines]]
name = "node"
count = 2
cores = 2
memory = "8 GB"

[[machines]]
name = "gpu"
speed = 2
overhead = "1 min"

[[links]]
between = ["node-1", "gpu"]
bandwidth = "2 kB/s"

[[tasks]]
name = "ri*"
only = "gpu"
speed = { gpu = 100 }
"""


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def edges_by_name(problem):
    names = problem.task_names
    return {(names[u], names[v]): data for (u, v), data in zip(problem.edges, problem.data, strict=True)}


def plan(problem, processor, start):
    """A schedule made by hand."""
    processor, start = np.array(processor), np.array(start, float)
    finish = start + problem.times[np.arange(len(start)), processor]
    return js.Schedule(processor, start, finish, np.lexsort((finish, start)), finish.max())
