"""The core's searches against the clock: the method that `solve` takes unless it has to compile."""

import concurrent.futures
import contextlib
import math

import jax
import numpy as np

from jaxsched._core.population import PAUSE, STOP, Generation, Population, Settings
from jaxsched._core.tables import Placed
from jaxsched._heuristics.on_host import listed
from jaxsched._model.entry_points import SUPPORT
from jaxsched._solve.devices.cpu import cpu_cores, cpu_name
from jaxsched._solve.devices.gpus import Gpus
from jaxsched._solve.incumbent import Incumbent
from jaxsched._solve.loop import signals
from jaxsched._solve.loop.checkpoint import CORE, best_plan_in
from jaxsched._solve.loop.store import Store
from jaxsched._solve.methods.memetic import MEMETIC
from jaxsched._solve.methods.method import ANY_OBJECTIVE, Method
from jaxsched._solve.portfolio import Portfolio
from jaxsched._solve.prover import Prover
from jaxsched._solve.request import CONFIG, INITIAL, LIMITS, Request
from jaxsched._solve.starts import first_plans

# A run against the clock has about this many generations, each between these seconds.
_GENERATIONS, _GENERATION_SECONDS = 100, (0.01, 0.5)
# About the work that a core does in a second. It only sizes the populations.
_WORK_A_SECOND = 2.5e7
# Without a clock, the result must not depend on the machine. So islands and their work are fixed.
_UNTIMED_ISLANDS, _UNTIMED_WORK, _UNTIMED_WORK_A_TASK = 4, 2**17, 256
_SECONDS_BETWEEN_LOOKS = 0.02
# Python serves one search at a time, so a generation takes this long for each of those that run at once.
_SECONDS_FOR_PYTHON = 0.003
# Processes exchange their best plans after this share of the run, but at least once in so many seconds.
_SHARE_BETWEEN_EXCHANGES, _SECONDS_BETWEEN_EXCHANGES = 0.125, 1.0


def search_together(*incumbents: Incumbent) -> None:
    """Searches for all at once, each with its part of the cores and of the GPUs."""
    heard: list[int] = []
    default = jax.config.jax_default_device  # type: ignore[attr-defined]

    def search(incumbent: Incumbent) -> None:
        with jax.default_device(default):
            _search(incumbent, len(incumbents), heard)

    with signals.put_off(heard), concurrent.futures.ThreadPoolExecutor(len(incumbents)) as threads:
        futures = [threads.submit(search, one) for one in incumbents]
        try:
            for future in futures:
                future.result()
            if heard:
                raise KeyboardInterrupt
        finally:
            # An error in one search ends the others.
            heard.append(0)


def _search(incumbent: Incumbent, sharing: int = 1, heard: list[int] | None = None) -> None:
    request, store = incumbent.request, Store(incumbent, CORE)
    if request.mesh:
        request.mesh.require_same(incumbent.history, store.seconds)
    plans = first_plans(incumbent)
    incumbent.record(evaluations=store.saved is None)
    resumes = store.saved is not None and store.writer == CORE
    if store.saved is not None and not resumes:
        with store.reading() as saved:
            plan = best_plan_in(saved, store.writer, request.problem)
            plans.append(incumbent.offer(listed(request.tables, plan)))
            plans += [incumbent.offer_sites(plan)] if request.problem._ports else []
    # Processes must all take part in each exchange, whatever their own clocks say.
    if not store.worth_searching() and request.in_one_process:
        return
    gpus = Gpus(request, sharing, MEMETIC.run)
    prover = Prover(incumbent, is_wanted=sharing == 1)
    with (
        contextlib.closing(gpus),
        contextlib.closing(prover),
        _Run(incumbent, store, gpus, [] if heard is None else heard) as run,
    ):
        portfolio = Portfolio(incumbent, run.settings)
        if resumes:
            with store.reading() as saved:
                portfolio.restore(saved)
        else:
            portfolio.begin(plans)
        run.to_the_end(portfolio, prover)


class _Run(concurrent.futures.ThreadPoolExecutor):
    """Runs generations on threads of its own, which a forked process can make as well as its parent."""

    def __init__(self, incumbent: Incumbent, store: Store, gpus: Gpus, heard: list[int]) -> None:
        self._incumbent, self._store, self._request = incumbent, store, incumbent.request
        request, mesh = self._request, self._request.mesh
        self._gpus, self._heard, is_on_cpus = gpus, heard, mesh is not None and mesh.home.platform == "cpu"
        share = (len(mesh.mesh.local_devices) if mesh and is_on_cpus else cpu_cores()) / gpus.sharing
        cores = max(int(share), 1)
        self._work = max(_UNTIMED_WORK, _UNTIMED_WORK_A_TASK * len(request.problem.times))
        self._slice = float(np.clip(request.seconds / _GENERATIONS, *_GENERATION_SECONDS))
        self._slice = max(self._slice, _SECONDS_FOR_PYTHON * gpus.sharing)
        by_count = math.inf if request.generations is None else max(request.generations, 1)
        if request.timed:
            run_work = _WORK_A_SECOND * min(share, 1) * min(request.seconds, by_count * self._slice)
        else:
            run_work = by_count * self._work
        self.settings = _settings(request, cores if request.timed else _UNTIMED_ISLANDS, run_work)
        self._earlier, self._exchanged = store.seconds, (0.0, 0.0)
        # Each population's work in a second, once it has been measured.
        self._rates: dict[Population, float] = {}
        threads = min(cores, self.settings.islands)
        self._host = str(mesh) if is_on_cpus else cpu_name(threads)
        incumbent.record(device=self._host)
        super().__init__(threads)

    def to_the_end(self, portfolio: Portfolio, prover: Prover) -> None:
        """Ctrl-C is put off until the generation has been dropped, so that the checkpoint is whole."""
        incumbent, request = self._incumbent, self._request
        try:
            with signals.put_off(self._heard):
                while True:
                    # The cores search while a GPU's kernel compiles, but the clock stands still.
                    with request.clock.compiling() if self._gpus.is_compiling else contextlib.nullcontext():
                        for plan in prover.exchange(self._slice):
                            portfolio.add(plan)
                        if not self._goes_on(portfolio) or prover.has_settled:
                            break
                        if incumbent.clash:
                            continue
                        portfolio.advance(self._generation, (self._progress(0), self._progress(1)))
                        incumbent.record(history=[incumbent.value])
                    self._store.save(portfolio.snapshot, self._seconds)
        except KeyboardInterrupt:
            self._heard.append(0)
        self._store.save(portfolio.snapshot, self._seconds, last=True)
        if self._heard or (request.mesh and request.mesh.interrupted):
            raise KeyboardInterrupt

    @property
    def _seconds(self) -> float:
        return self._earlier + self._request.clock.seconds

    def _progress(self, ahead: int) -> float:
        """From 0 to 1, now or so many generations ahead."""
        request, done = self._request, len(self._incumbent.history) + ahead
        by_count = (
            0 if request.generations is None else done / request.generations if request.generations else 1
        )
        return min(max((self._seconds + ahead * self._slice) / request.seconds, by_count), 1.0)

    def _goes_on(self, portfolio: Portfolio) -> bool:
        incumbent, request, progress = self._incumbent, self._request, self._progress(0)
        request.progress(progress, incumbent.value)
        is_over = bool(progress >= 1 or incumbent.optimal or self._heard)
        share, seconds = self._exchanged
        is_due = progress >= share + _SHARE_BETWEEN_EXCHANGES
        is_due |= request.timed and self._seconds >= seconds + _SECONDS_BETWEEN_EXCHANGES
        if request.mesh is None or request.in_one_process or not (is_over or is_due):
            return not is_over
        best, is_over = request.mesh.best_of_all(incumbent.snapshot(), is_over, bool(self._heard))
        incumbent.restore(best)
        if incumbent.leader and not is_over:
            portfolio.add(incumbent.leader)
        self._exchanged = progress, self._seconds
        return not is_over

    def _generation(self, population: Population, progress: tuple[float, float], aim: Incumbent) -> Placed:
        """The portfolio's `Run`. `aim` is the incumbent for whose request the population searches."""
        request, islands, began = self._request, self.settings.islands, self._seconds
        work, signal = float(self._work), np.zeros(1, np.int32)
        seconds = max(min(self._slice, request.seconds - began), 1e-3)
        if self._gpus.sharing > 1 and population not in self._rates:
            # Generations are few here, and the GPUs can only join in the second.
            seconds = min(seconds, _GENERATION_SECONDS[0])
        if request.timed:
            work = seconds * self._rates.get(population, _WORK_A_SECOND / 2)
        is_makespan = aim.request.objective.is_makespan
        target = -math.inf if aim.request.objective.is_priced else aim.target - aim.offset
        generation = Generation(
            progress, work, signal, target, aim.heft_makespan - aim.bound if is_makespan else math.inf
        )
        process = request.mesh.index if request.mesh else 0
        seeds = request.random_words(
            process, len(self._incumbent.history), count=islands + 2, dtype=np.uint64
        )

        self._gpus.start(population, generation, seeds[-2], seconds, request.seconds - began)
        futures = [self.submit(population.advance, at, seeds[at], generation) for at in range(islands)]
        try:
            self._wait(futures, signal)
        except BaseException:
            signal[0] = STOP
            raise
        done = [future.result() for future in futures]
        self._rates[population] = max(done) / max(self._seconds - began, 1e-6)
        if on_gpus := self._gpus.finish(population, is_last=progress[1] >= 1):
            done.append(on_gpus)
            device = f"{request.mesh or self._gpus.card} and {self._host}"
            self._incumbent.record(device=device, search=self._gpus.search)
        if self._heard and request.in_one_process:
            raise KeyboardInterrupt
        self._incumbent.record(sum(done) / len(request.problem.times), search=population.name)
        best = population.select(seeds[-1], progress[1])
        return min([best, *self._gpus.add_plans(population)], key=lambda placed: placed.rating)

    def _wait(self, futures: list[concurrent.futures.Future[float]], signal: np.ndarray) -> None:
        """Against the clock, the others pause once one island is done, so that no core stands idle."""
        request, pending = self._request, set(futures)
        while pending:
            left = request.seconds - self._seconds
            if self._heard or left <= 0:
                signal[0] = STOP
            timeout = min(left, _SECONDS_BETWEEN_LOOKS) if left > 0 else None
            done, pending = concurrent.futures.wait(pending, timeout, concurrent.futures.FIRST_COMPLETED)
            if done and request.timed:
                signal[0] = max(signal[0], PAUSE)


def _settings(request: Request, islands: int, run_work: float) -> Settings:
    settings = Settings(islands, float(run_work))
    if request.config is None:
        return settings
    names = (
        "population",
        "temperature",
        "final_temperature",
        "crossover_rate",
        "mutation_rate",
        "sampling_rate",
    )
    return settings._replace(
        **{name: type(getattr(settings, name))(getattr(request.config, name)) for name in names}
    )


_FEATURES = *SUPPORT["solve"].handled, *ANY_OBJECTIVE, LIMITS, INITIAL, CONFIG
CORE_SEARCH = Method("auto", _search, _FEATURES)
