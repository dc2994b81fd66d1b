"""Recorded workflows, cut down to runs of a minute or less."""

import warnings

import jaxsched as js
from experiments import report

NAMES = (
    "1000genome-chameleon-2ch-100k-001",
    "epigenomics-chameleon-hep-1seq-100k-001",
    "montage-chameleon-2mass-005d-001",
    "srasearch-chameleon-50a-001",
    "taxprofiler-dirt02-001",
)


def workflow(name, **options):
    with warnings.catch_warnings(action="ignore"):
        return js.read(report.data_folder() / "wfcommons/v1.5" / f"{name}.json", **options)
