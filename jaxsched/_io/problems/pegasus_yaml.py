"""The YAML of Pegasus 5: jobs with profiles, the files that they use, and their children."""

from typing import Any

from jaxsched._io.problems.pegasus import JobCollector, Profiles
from jaxsched._io.problems.workflow import Workflow
from jaxsched._io.text import sizes, yaml_text
from jaxsched._io.text.source import as_text
from jaxsched._io.text.values import identifier, member, records

_Record = dict[str, Any]


def parse(content: bytes) -> Workflow:
    sizes.check_marks(rb"\btype: [\"']?job\b", content)
    document, jobs = yaml_text.parse(as_text(content)), JobCollector()
    for program in _catalogue(document, "transformationCatalog", "transformations"):
        sites = records(program, "sites", "a transformation", optional=True)
        name = identifier(program.get("name"), "the name of a transformation")
        jobs.programs[name] = _profiles(program) | (_profiles(sites[0]) if sites else {})
    for replica in _catalogue(document, "replicaCatalog", "replicas"):
        jobs.sizes[identifier(replica.get("lfn"), "the lfn of a replica")] = _size(replica)
    listed = records(document, "jobs", "the workflow")
    sizes.check_size(len(listed))
    for at, job in enumerate(listed, 1):
        place = f"entry {at} of 'jobs'"
        kind = identifier(job.get("name") or "", f"the name in {place}", empty=True)
        jobs.add(identifier(job.get("id"), f"the id in {place}"), kind, _profiles(job), place)
        for use in records(job, "uses", place, optional=True):
            file = identifier(use.get("lfn"), f"the lfn of a file in {place}")
            jobs.use(file, identifier(use.get("type"), f"the type of {file!r} in {place}"), _size(use), place)
    pairs = []
    for at, entry in enumerate(records(document, "jobDependencies", "the workflow", optional=True), 1):
        place = f"entry {at} of 'jobDependencies'"
        ends = [entry.get("id"), *member(entry, "children", list, place)]
        parent, *children = (jobs.numbering.find(identifier(end, f"an id in {place}"), place) for end in ends)
        pairs += [(parent, child) for child in children]
    return jobs.workflow(
        pairs, identifier(document.get("name") or "", "the workflow's name", empty=True) or None
    )


def _catalogue(document: Any, name: str, key: str) -> list[_Record]:
    return records(member(document, name, dict, "the workflow", optional=True), key, name, optional=True)


def _profiles(record: _Record) -> Profiles:
    profiles = member(record, "profiles", dict, "a job or transformation", optional=True)
    return {
        (str(namespace).lower(), str(key).lower()): value
        for namespace in profiles
        for key, value in member(profiles, namespace, dict, "'profiles'", optional=True).items()
    }


def _size(record: _Record) -> Any:
    return record.get("size", member(record, "metadata", dict, "a file", optional=True).get("size"))
