"""The compiled memetic search, which `solve` takes for the paper's algorithm and for users' functions."""

import contextlib
import dataclasses
import functools

import numpy as np

from jaxsched._evolve import data, programs
from jaxsched._evolve.config import Config
from jaxsched._model.entry_points import RULES, SUPPORT
from jaxsched._model.errors import InputError
from jaxsched._model.features import reasons_of, require_support
from jaxsched._model.fields import PORTS, RESOURCES
from jaxsched._solve.devices import sizing
from jaxsched._solve.devices.compiling import run_program, start_accelerator
from jaxsched._solve.devices.islands import Islands
from jaxsched._solve.devices.sharded import ShardedIslands
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop.store import Store
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method
from jaxsched._solve.request import CONFIG, INITIAL, LIMITS, PAPER_CONFIG, Request
from jaxsched._solve.starts import first_plans, heft_plan

_SHARE_FOR_STARTS = 0.08
# A first guess at a compiled pass, for each task and processor.
_SECONDS_A_CELL = 5e-7


def config_for(request: Request, given: Config | None) -> Config:
    """The `given` config, or one that fits the device."""
    padded, objective = request.padded_on_host, request.objective
    start_accelerator(request.clock)
    cfg = given or sizing.config_for(padded, objective)
    return dataclasses.replace(cfg, objective=objective.fitted(request.problem, padded.times.shape).given)


def room_of(incumbent: Incumbent) -> np.float32:
    """By how much a plan could be shorter than the best that has been offered."""
    return np.float32(
        incumbent.value - incumbent.bound if incumbent.request.objective.is_makespan else np.inf
    )


def affordable_starts(request: Request, cfg: Config, pass_seconds: float) -> int:
    """Batches of random starts: as many as the recipe likes, if they take a small share of the time."""
    batch_seconds = pass_seconds * sizing.in_turn(cfg)
    if 3 * batch_seconds > request.seconds - request.clock.seconds and not cfg.initialisation:
        return 0
    return int(np.clip(_SHARE_FOR_STARTS * request.seconds / max(batch_seconds, 1e-9), 1, cfg._tuning.starts))


def _run(incumbent: Incumbent, default: Config | None = None) -> None:
    request = incumbent.request
    if PAPER_CONFIG in request.features:
        require_support("Config.paper", request.problem)
    if request.problem._rules:
        raise InputError(
            "solve takes no functions of your own for a problem with lags, setups, closures, modes or fixed "
            "starts: use jaxsched.evolve, or jaxsched.objectives.weighted_sum"
        )
    if PORTS in request.features and request.mesh and request.mesh.processes > 1:
        raise InputError(
            f"several processes cannot plan for {PORTS}, since each would simulate at its own pace"
        )
    with request.mesh.together(request.clock) if request.mesh else contextlib.nullcontext():
        _search(incumbent, request.config or default)


def _laid_out(request: Request) -> data.SearchData:
    return run_program(request.clock, programs.lay_out, request.padded)


def _search(incumbent: Incumbent, given: Config | None) -> None:
    request, clock, mesh = incumbent.request, incumbent.request.clock, incumbent.request.mesh
    store = Store(incumbent, "paper" if given and given._paper else "default")
    if mesh:
        mesh.require_same(incumbent.history, store.seconds)
    if given and given._paper:
        heft_plan(incumbent)
        seeds = [incumbent.offer(plan) for plan in request.initial]
    else:
        seeds = first_plans(incumbent)
    if mesh:
        mesh.agree(clock)
    pass_seconds = _SECONDS_A_CELL * request.problem.times.size
    incumbent.record(evaluations=store.saved is None)
    if not store.worth_searching():
        return
    search, padded, cfg = _laid_out(request), request.padded, config_for(request, given)
    incumbent.record(search="the 2013 algorithm" if cfg._paper else "evolve")
    limits = request.padded_limits if request.constrained else None
    search = search._replace(problem=padded, cfg=cfg, room=room_of(incumbent), limits=limits)
    if mesh:
        islands: Islands = ShardedIslands(request, search, seeds, mesh)
    else:
        # A user's population is the whole population wherever the result must not depend on the machine.
        alone = cfg._paper or (request.config is not None and not request.timed)
        islands = Islands(request, search, seeds, 1 if alone else sizing.islands())
    incumbent.record(device=str(mesh) if mesh else sizing.device_name(islands.count))
    islands.compile()
    if store.saved is None:
        incumbent.record(evaluations=islands.begin(affordable_starts(request, cfg, pass_seconds)))
    else:
        with store.reading() as saved:
            islands.restore(saved)
    store.run(
        islands,
        sizing.most_rounds(cfg),
        pass_seconds,
    )


def _has_functions(request: Request) -> bool:
    cfg = request.config or Config()
    return request.as_given or cfg._paper or bool(cfg.selection or cfg.survival)


_FEATURES = *SUPPORT["Config.paper"].handled, *ANY_OBJECTIVE, LIMITS, INITIAL, PAPER_CONFIG
MEMETIC = Method("auto", _run, (*_FEATURES, CONFIG, RESOURCES, *RULES), suits=_has_functions)
PAPER = Method(
    "paper",
    functools.partial(_run, default=Config.paper()),
    _FEATURES,
    {CONFIG: 'the method "paper" needs a config made by Config.paper(), or none'}
    | reasons_of("Config.paper"),
)
