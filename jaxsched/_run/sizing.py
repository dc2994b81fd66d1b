"""Fits the population to the device."""

import dataclasses
import os

import jax

from jaxsched._decode.cuda import kernels, launcher
from jaxsched._search.config import Config


def cpu_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def islands() -> int:
    """How many populations run side by side. A program uses one CPU core, or a whole accelerator."""
    return cpu_cores() if jax.default_backend() == "cpu" else 1


def fitted_config(tasks: int, processors: int) -> Config:
    """The default algorithm for one island, on a problem of this padded size."""
    if jax.default_backend() == "cpu" or not launcher.available():
        # A large problem needs depth more than breadth.
        return dataclasses.replace(
            Config(), population=min(max(768 // tasks, 1), 16), sampling_rate=1.0, _at_once=1
        )
    lanes = kernels.lanes_for(processors)
    threads = min(max(1 << (2 * tasks).bit_length() - 1, 128), 1024)
    population = launcher.card().multiprocessors * (1024 // threads)
    return Config(population=population, sampling_rate=1.0, _at_once=threads // lanes)


def most_rounds(cfg: Config) -> int:
    """Rounds in each window, when time allows. The fewer moves a round has, the more rounds it takes."""
    return max(cfg._tuning.rounds, 40 // cfg._at_once)


def in_turn(cfg: Config) -> int:
    """How many times longer a pass over the population takes than a pass over one individual."""
    return cfg.population if jax.default_backend() == "cpu" else 1
