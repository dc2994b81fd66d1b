"""Pegasus DAX: XML with jobs, the files that they use, and their parents."""

from jaxsched._io.problems.pegasus import JobCollector, Profiles
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import sizes, xml_tree
from jaxsched._io.text.xml_tree import Element


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb"<job\s", content)
    adag, jobs = xml_tree.parse(content, "adag"), JobCollector()
    jobs.programs = {program.required("name"): _profiles(program) for program in adag.all("executable")}
    jobs.sizes = {file.attributes.get("name", ""): _size(file) for file in adag.all("file")}
    for job in adag.all("job", "dag", "dax"):
        jobs.add(job.required("id"), job.attributes.get("name", ""), _profiles(job), f"line {job.line}")
        for use in job.all("uses"):
            file = use.required("name" if "name" in use.attributes else "file")
            jobs.use(file, use.required("link").lower(), _size(use), f"line {use.line}")
    pairs = [
        (
            jobs.numbering.find(parent.required("ref"), f"the parent on line {parent.line}"),
            jobs.numbering.find(child.required("ref"), f"the child on line {child.line}"),
        )
        for child in adag.all("child")
        for parent in child.all("parent")
    ]
    return jobs.workflow(pairs, adag.attributes.get("name"))


def _profiles(element: Element) -> Profiles:
    """DAX 2 has attributes where DAX 3 has profiles."""
    profiles = {
        (
            profile.attributes.get("namespace", "pegasus").lower(),
            profile.attributes.get("key", "").lower(),
        ): profile.text.strip()
        for profile in element.all("profile")
    }
    return profiles | {
        ("pegasus", key): value for key in ("runtime", "cores") if (value := element.attributes.get(key))
    }


def _size(element: Element) -> str | None:
    stated = (
        child.text for child in element.all("metadata", "profile") if child.attributes.get("key") == "size"
    )
    return element.attributes.get("size") or next(stated, None)
