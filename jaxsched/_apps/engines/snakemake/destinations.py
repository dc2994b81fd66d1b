"""Where the plan and its chart may be written: never over a file of the workflow, or of anybody else."""

import hashlib
import os
import pathlib
from collections.abc import Mapping
from typing import Any

from jaxsched._model.atomic import ensure_writable, write_atomically
from jaxsched._model.errors import InputError

# For each path, the digest of what we last wrote there. A Snakefile may read files that no rule names.
_WRITTEN = pathlib.Path(".snakemake", "jaxsched", "written")
_SUFFIXES = {"plan": (".csv", ".json"), "gantt": (".png", ".svg", ".pdf")}


def checked(dag: Any, given: Mapping[str, Any]) -> dict[str, str]:
    """The absolute path for each setting that has one. Raises `InputError` if one cannot be used."""
    paths = {setting: os.path.abspath(path) for setting, path in given.items() if path}
    for setting, path in paths.items():
        try:
            _refuse_workflow_file(dag, path)
            if not path.lower().endswith(_SUFFIXES[setting]):
                raise InputError(f"its name must end in one of {', '.join(_SUFFIXES[setting])}")
            refuse_foreign(path)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            ensure_writable(path)
        except (InputError, OSError) as error:
            raise InputError(f"--scheduler-jaxsched-{setting} {given[setting]}: {error}") from None
    return paths


def refuse_foreign(path: str) -> None:
    note = _note_of(path)
    if os.path.isfile(path) and not (note.exists() and note.read_bytes() == _digest(path)):
        raise InputError(
            f"{os.path.basename(path)} exists, and is not known as a file that this scheduler wrote. "
            "Choose another name, or delete it"
        )


def note_written(path: str) -> None:
    _WRITTEN.mkdir(parents=True, exist_ok=True)
    write_atomically(_note_of(path), _digest(path))


def _note_of(path: str) -> pathlib.Path:
    return _WRITTEN / hashlib.sha256(os.fsencode(os.path.relpath(path))).hexdigest()


def _digest(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _refuse_workflow_file(dag: Any, path: str) -> None:
    """Snakemake would take our file for a job's result, or delete it together with a job's folder."""
    target = pathlib.Path(os.path.realpath(path))
    # Following links is slow, so only files of the same name are compared.
    names = {*target.parts, *pathlib.Path(path).parts}
    for job in dag.jobs:
        roles = {"an input": job.input, "an output": job.output, "a log": job.log}
        roles["the benchmark"] = [job.benchmark] if job.benchmark else []
        for role, file in ((role, file) for role, files in roles.items() for file in files):
            if os.path.basename(file.rstrip("/")) in names:
                theirs = pathlib.Path(os.path.realpath(file))
                if theirs == target or (role == "an output" and theirs in target.parents):
                    relation = "is" if theirs == target else "lies in"
                    raise InputError(f"it {relation} {role} of rule {job.rule.name}. Choose another name")
    if any(job.is_checkpoint for job in dag.needrun_jobs()):
        for rule in dag.workflow.rules:
            if rule.is_producer(os.path.relpath(path)) or rule.is_producer(path):
                raise InputError(f"rule {rule.name} may make it after a checkpoint. Choose another name")
