"""The memetic loop for problems other than scheduling."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxsched._evolve.config import Config
from jaxsched._evolve.genetic.recipe import genetic_recipe
from jaxsched._evolve.loop import run_generations
from jaxsched._evolve.parts import guarded
from jaxsched._model.counts import checked
from jaxsched._model.errors import InputError
from jaxsched._model.promotion import standard_promotion
from jaxsched._objectives.measure import Measure


class Found(NamedTuple):
    """The best `genes`, their `objective`, the `evaluations` spent, and the `[generations]` `history`."""

    genes: Array
    objective: Array
    evaluations: Array
    history: Array


@jax.jit
@standard_promotion
def memetic(key: Array, problem: Any, cfg: Config) -> Found:
    """Runs the 2013 paper's loop on genes of your own: one vector an individual.

    Args:
        problem: any pytree. It is only handed to your functions.
        cfg: needs `initialisation` and `objective`. Without `mutation`, a mutated gene is drawn anew by
            `initialisation`. Without `neighbourhoods` there is no VNS. Temperatures play no part.
    """
    if cfg.initialisation is None or not callable(cfg.objective):
        raise InputError("memetic needs a Config with an initialisation function and an objective function")
    if cfg.deadline is not None or cfg.with_order or isinstance(cfg.objective, Measure):
        raise InputError(
            "memetic knows no schedules, and so takes no deadline, with_order or jaxsched.objectives"
        )
    sample = jax.eval_shape(cfg.initialisation, key, problem)
    length, dtype = getattr(sample, "size", 1), getattr(sample, "dtype", float)
    draw = guarded("initialisation", cfg.initialisation, (length,), dtype)
    objective = cfg.objective

    def first_genes(key: Array) -> Array:
        return jax.vmap(draw, (0, None))(jax.random.split(key, cfg.population), problem)

    def develop(genes: Array) -> tuple[Array, Array]:
        value = checked("objective", objective, objective(problem, genes), (), float)
        return genes, jnp.where(jnp.isnan(value), jnp.inf, value)

    def mutate(key: Array, genes: Array) -> Array:
        if cfg.mutation:
            return guarded("mutation", cfg.mutation, (length,), dtype)(key, problem, genes, cfg.mutation_rate)
        which_key, new_key = jax.random.split(key)
        return jnp.where(
            jax.random.uniform(which_key, (length,)) < cfg.mutation_rate, draw(new_key, problem), genes
        )

    def neighbour(function: Any, key: Array, genes: Array) -> Array:
        return guarded("neighbourhood", function, (length,), dtype)(key, problem, genes)

    neighbourhoods = [functools.partial(neighbour, function) for function in cfg.neighbourhoods or ()]
    state, history = run_generations(
        key, genetic_recipe(cfg, first_genes, develop, mutate, neighbourhoods), cfg
    )
    return Found(state.best, state.best_fitness, state.evaluations, history)
