"""Fits the population to the device."""

import dataclasses

import jax

from jaxsched._backend import kernels, launcher
from jaxsched._evolve.config import Config, Tuning
from jaxsched._model.problem import Problem
from jaxsched._objectives.objective import Objective
from jaxsched._solve.devices.cpu import cpu_cores, cpu_name


def device_name(cores: int = 1) -> str:
    """JAX's default device in words; if that is the CPU, with the cores in use."""
    device = jax.config.jax_default_device or jax.devices()[0]  # type: ignore[attr-defined]
    device = jax.devices(device)[0] if isinstance(device, str) else device
    return cpu_name(cores) if device.platform == "cpu" else device.device_kind


def islands() -> int:
    """How many populations run side by side. A program uses one CPU core, or a whole accelerator."""
    return cpu_cores() if jax.default_backend() == "cpu" else 1


def config_for(padded: Problem, objective: Objective) -> Config:
    """For one island, on a problem of this padded size."""
    tasks, processors = padded.times.shape
    if not objective.is_makespan:
        return _annealing_config(tasks, objective)
    return fitted_config(tasks, processors)


def fitted_config(tasks: int, processors: int) -> Config:
    """`config_for` the windows."""
    mixing, usual = _mixing(tasks), Config()
    cfg = Config(
        sampling_rate=1.0,
        crossover_rate=mixing * usual.crossover_rate,
        _tuning=usual._tuning._replace(turnover=mixing * usual._tuning.turnover),
    )
    if not _has_kernels():
        # A large problem needs depth more than breadth.
        return dataclasses.replace(cfg, population=min(max(768 // tasks, 1), 16), _at_once=1)
    threads = min(max(_power_of_two(2 * tasks), 128), 1024)
    population = launcher.card().multiprocessors * (1024 // threads)
    return dataclasses.replace(cfg, population=population, _at_once=threads // kernels.lanes_for(processors))


def _annealing_config(tasks: int, objective: Objective) -> Config:
    """Many separate lines are surest on a small problem. A large one needs all its moves in a few."""
    population, rounds, turnover = min(max(40 * 48**3 // tasks**3, 1), 40), 16, 0.02 + 0.1 * _mixing(tasks)
    temperature, final = Config().temperature, Config().final_temperature
    if objective.estimator:
        # Its moves are dear, so on a large problem they only polish the plans that were made for length.
        population, rounds, cooler = min(max(10_000 // tasks**2, 1), 4), 32, min(50 / tasks, 1) ** 2
        temperature, final = cooler * temperature, cooler**0.5 * final
    elif tasks <= 64 and not _has_kernels():
        # A CPU has few lines, which must forget their starts.
        temperature *= 1.6
    if _has_kernels():
        lines = min(launcher.card().multiprocessors, 2**14 // tasks) * (1 if objective.estimator else 16)
        population, rounds, turnover = max(lines, 1), 2, 0.05 + 0.4 * _mixing(4 * tasks)
    return Config(
        population=population,
        crossover_rate=_mixing(tasks) * Config().crossover_rate,
        sampling_rate=1.0,
        temperature=temperature,
        final_temperature=final,
        _at_once=40,
        _tuning=Tuning(rounds=rounds, turnover=turnover),
    )


def _mixing(tasks: int) -> float:
    """Small problems converge long before the time is up, so their lines of annealing are kept apart."""
    return min(tasks / 400, 1) ** 2


def _has_kernels() -> bool:
    return jax.default_backend() != "cpu" and launcher.available()


def _power_of_two(most: int) -> int:
    return 1 << most.bit_length() - 1


def most_rounds(cfg: Config) -> int:
    """Rounds in each window, when time allows. The fewer moves a round has, the more rounds it takes."""
    return max(cfg._tuning.rounds, 40 // cfg._at_once)


def in_turn(cfg: Config) -> int:
    """How many times longer a pass over the population takes than a pass over one individual."""
    return cfg.population if jax.default_backend() == "cpu" else 1
