"""Genes on the host: with padding for the programs, and without for schedules and checkpoints."""

import numpy as np

from jaxsched._model.schedule import Schedule
from jaxsched._search.config import Config
from jaxsched._solve.request import Job


def rows_of(cfg: Config) -> int:
    """Row 0 of an individual has the processors. In the default algorithm, row 1 is the order."""
    return 1 if cfg._paper else 2


def padded(job: Job, rows: np.ndarray) -> np.ndarray:
    """`[k, length]` genes from `[k, rows, tasks]`."""
    (count, height, tasks), n = rows.shape, len(job.padded_on_host.times)
    genes = np.zeros((count, height, n), np.int32)
    genes[:, 1:] = np.arange(n)
    genes[..., :tasks] = rows
    return genes.reshape(count, height * n)


def trimmed(job: Job, genes: np.ndarray) -> np.ndarray:
    """`[k, rows, tasks]` from `[k, length]` genes."""
    return genes.reshape(len(genes), -1, len(job.padded_on_host.times))[..., : len(job.problem.times)]


def of_schedules(job: Job, cfg: Config, schedules: list[Schedule]) -> np.ndarray:
    """`[k, length]` genes."""
    rows = np.array([[schedule.processor, schedule.order] for schedule in schedules])
    return padded(job, rows.reshape(len(schedules), 2, len(job.problem.times))[:, : rows_of(cfg)])
