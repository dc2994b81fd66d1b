"""Pegasus DAX: XML with jobs, the files that they use, and their parents."""

import numpy as np

from jaxsched._io.problems.file_flow import FileFlow
from jaxsched._io.problems.workflow import Numbering, Workflow
from jaxsched._io.text import sizes, xml_tree
from jaxsched._io.text.values import number
from jaxsched._model.errors import InputError


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb"<job\s", content)
    adag = xml_tree.parse(content, "adag")
    flow, numbering, kinds, cores = FileFlow(), Numbering(), [], []
    for job in adag.all("job", "dag", "dax"):
        name = job.required("id")
        where = f"job {name!r} on line {job.line}"
        numbering.add(name, f"line {job.line}")
        flow.add_task(_run_time(job), where)
        kinds.append(job.attributes.get("name", ""))
        cores.append(number(job.attributes.get("cores", 0), f"cores of {where}"))
        for use in job.all("uses"):
            _add_use(use, flow)
    pairs = [
        (
            numbering.find(parent.required("ref"), f"the parent on line {parent.line}"),
            numbering.find(child.required("ref"), f"the child on line {child.line}"),
        )
        for child in adag.all("child")
        for parent in child.all("parent")
    ]
    return flow.workflow(
        pairs,
        name=adag.attributes.get("name"),
        task_names=numbering.names,
        kinds=[kinds],
        cores=np.array(cores),
    )


def _run_time(job: xml_tree.Element) -> str | None:
    """An attribute in DAX 2, a profile in DAX 3."""
    profiles = (profile.text for profile in job.all("profile") if profile.attributes.get("key") == "runtime")
    return job.attributes.get("runtime") or next(profiles, None)


def _add_use(use: xml_tree.Element, flow: FileFlow) -> None:
    file = use.required("name" if "name" in use.attributes else "file")
    link = use.required("link").lower()
    if link not in ("input", "output", "inout", "none", "checkpoint"):
        raise InputError(f"line {use.line}: the link is {link!r}, but must be 'input', 'output' or 'inout'")
    size = flow.size(use.attributes.get("size"), f"file {file!r} on line {use.line}")
    if link in ("input", "inout"):
        flow.reads[-1][file] = size
    if link in ("output", "inout"):
        flow.writes[-1][file] = size
