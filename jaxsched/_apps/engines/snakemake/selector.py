"""One run of Snakemake: answers it at once, while it watches its jobs and searches for a better order."""

import atexit
import math
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

from jaxsched._apps.engines.snakemake import dispatch, forecast
from jaxsched._apps.engines.snakemake.banker import Banker
from jaxsched._apps.engines.snakemake.cluster import Marks
from jaxsched._apps.engines.snakemake.disk import Disk
from jaxsched._apps.engines.snakemake.inputs import Inputs
from jaxsched._apps.engines.snakemake.jobs import JOB_COUNT, Job, Jobs
from jaxsched._apps.engines.snakemake.planner import Planner, request_for
from jaxsched._apps.engines.snakemake.temp_files import TempFiles
from jaxsched._apps.engines.snakemake.times import RunTimes
from jaxsched._apps.engines.snakemake.writer import Writer
from jaxsched._model.errors import InputError

_WATCH_SECONDS, _SAVE_SECONDS, _WRITE_SECONDS = 0.05, 30.0, 2.0
# A search cannot pay for a rest of the run that is shorter than this, or has more jobs.
_LEAST_SECONDS, _MOST_JOBS = 20.0, 5000
# Cores are kept free for this many coming jobs: of the list rule's order, and of a searched one.
_NEAR, _FAR = 4, 200
# A search is followed only if this share of the jobs has known times.
_KNOWN = 0.9
# A search takes this share of the time that is left, within limits, and then rests for some times as long.
_SEARCH_SHARE, _SEARCH_LIMITS, _REST = 0.01, (0.5, 10.0), 4


class Selector:
    """Snakemake calls `select`. Two threads share its state, under one lock."""

    def __init__(
        self, dag: Any, logger: Any, resources: Mapping[str, Any], files: Mapping[str, str], storage: float
    ) -> None:
        """`files` may have the paths of the "plan" and of its "gantt" chart. `storage` is in bytes."""
        self._logger, self._began, self._files = logger, time.monotonic(), files
        self._marks = Marks(dag.workflow, lambda: self._now)
        self._jobs, needed = Jobs(dag, resources), set(dag.needrun_jobs())
        inputs = Inputs(dag)
        self._times = RunTimes((job for job in dag.jobs if job not in needed), inputs)
        self._disk = Disk(storage, inputs, self._jobs.tasks) if storage < math.inf else None
        # The waiting jobs in their order, and whether a search found it.
        self._order: dict[Job, float] = {}
        self._searched, self._ranked_until, self._unsaved = False, 0.0, False
        self._temp: Banker = TempFiles([], {}, self._times.seconds)
        self._simulated_until = 0.0
        self._planner: Planner | None = None
        self._error: Exception | None = None
        self._warned: set[str] = set()
        # By then Snakemake has closed its log.
        self._is_closing = False
        self._writer, self._unwritten = Writer(files, self._warn) if files else None, False
        self._lock, self._news, self._over = threading.RLock(), threading.Event(), threading.Event()
        for work in self._watch, self._search, self._foretell:
            threading.Thread(target=self._guarded, args=(work,), daemon=True).start()
        atexit.register(self._close)

    def select(
        self, selectable: Collection[Any], remaining: Collection[Any], free: Mapping[str, Any]
    ) -> list[Any]:
        with self._lock:
            if self._error:
                raise self._error
            jobs, now = self._jobs, self._now
            self._notice_ends(now)
            ready, changed = jobs.update(selectable, remaining, now)
            if changed:
                self._times.meet(jobs)
                self._searched, self._ranked_until = False, 0.0
            if not self._searched and now >= self._ranked_until:
                self._rank()
            if self._disk and not jobs.running:
                self._disk.require_room(self._whole_run(), [*jobs])
            if changed or now >= self._simulated_until or (self._disk and not jobs.running):
                self._limit_temp_files(changed)
            chosen = self._chosen(ready, {name: free[name] for name in jobs.capacity}, now)
            for job in (chosen := chosen[: free.get(JOB_COUNT)]):
                jobs.begin(job, now)
                self._order.pop(job, None)
            if changed:
                self._unwritten = True
                self._news.set()
            return [ready[job] for job in chosen]

    def abandon(self) -> None:
        self._over.set()
        self._news.set()
        if self._planner:
            self._planner.stop()

    @property
    def _now(self) -> float:
        return time.monotonic() - self._began

    def _chosen(self, ready: Collection[Job], free: dict[str, int], now: float) -> list[Job]:
        left = {job: self._times.left(job, now) for job in self._jobs.running}
        state = ready, free, left, self._times.seconds
        chosen = dispatch.choose(self._order, *state, self._temp, _FAR if self._searched else _NEAR)
        if chosen or left:
            return chosen
        # With nothing running, no event might ever end a wait. Snakemake may offer only some ready jobs.
        chosen = dispatch.choose(self._order, *state, self._temp, 0)
        if not chosen and self._disk and ready:
            # Only guesses stand in its way, since the sizes that are known leave room.
            return self._disk.in_safe_order(ready)[:1]
        return chosen or dispatch.to_start([], ready, *state)[:1]

    def _limit_temp_files(self, changed: bool) -> None:
        """Works out the limits from what is now known. That may take a twentieth of the time at most."""
        now = self._now

        def seconds(job: Job) -> float:
            start, finish = self._span(job, now)
            return finish - start

        if self._disk:
            self._temp = self._disk.banker(self._whole_run(), [*self._jobs], self._searched)
        elif (temp := TempFiles(self._whole_run(), self._jobs.capacity, seconds)).is_within_limits or changed:
            temp.excuse()
            self._temp = temp
        self._simulated_until = now + 20 * (self._now - now)

    def _rank(self) -> None:
        """Orders the waiting jobs by the list rule, or by the plan that `jaxsched run` has made."""
        began = self._now
        waiting = [job for job in dispatch.parents_first(self._jobs) if job.began is None]
        if self._jobs.tasks:
            waiting.sort(key=lambda job: job.stated.get("place", math.inf))
            self._searched = True
        else:
            waiting = [*dispatch.longest_path_first(waiting, self._times.seconds)]
        self._order = {job: place for place, job in enumerate(waiting)}
        # Ranking may take a twentieth of the time at most.
        self._ranked_until = began + 20 * (self._now - began)

    def _notice_ends(self, now: float) -> None:
        for job in self._jobs.notice_ends(now):
            self._times.learn(job)
            if self._disk and self._disk.learn(job):
                self._simulated_until = 0.0
            self._unsaved = self._unwritten = True
            self._news.set()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if not self._over.is_set():
                self._error = error

    def _watch(self) -> None:
        """Snakemake asks for a choice only when a job is ready, which may be long after another has ended."""
        saved = next_writing = 0.0
        while not self._over.wait(_WATCH_SECONDS):
            with self._lock:
                running = list(self._jobs.running)
            self._marks.look(running)
            with self._lock:
                self._notice_ends(self._now)
                if self._unwritten and self._now > next_writing and not self._over.is_set():
                    next_writing = self._now + _WRITE_SECONDS * (1 + self._write() / 100)
                if self._unsaved and (
                    self._now > saved + _SAVE_SECONDS or not (self._order or self._jobs.running)
                ):
                    saved, self._unsaved = self._now, False
                    self._save()

    def _search(self) -> None:
        while self._news.wait() and not self._over.is_set():
            self._news.clear()
            with self._lock:
                waiting, rest = list(self._order), self._rest()
                known = sum(map(self._times.is_known, waiting)) >= _KNOWN * len(waiting)
                pays = known and rest >= _LEAST_SECONDS and self._jobs.capacity
                if self._over.is_set() or not (0 < len(waiting) <= _MOST_JOBS and pays):
                    jobs = None
                else:
                    seconds = sorted([_SEARCH_SHARE * rest, *_SEARCH_LIMITS])[1]
                    jobs = [job for job in self._whole_run() if job.began is None or job.ended is None]
                    if self._disk:
                        holding = (file.users[0] for file in self._disk.files)
                        jobs = [*dict.fromkeys([*(job for job in holding if job.ended is not None), *jobs])]
                    request = self._request(jobs, seconds)
                    planner = self._planner = self._planner or Planner()
            if jobs is None:
                self._over.wait(1 + len(waiting) / 1000)
                continue
            answer = planner.answer(request)
            with self._lock:
                order = [job for at in answer["order"] if (job := jobs[at]) in self._order]
                # A plan that lacks some jobs is one of an earlier graph.
                if order and len(order) == len(self._order) and not self._over.is_set():
                    if not self._searched:
                        self._logger.info("jaxsched follows a plan from its search")
                    self._order, self._searched = {job: place for place, job in enumerate(order)}, True
                    self._unwritten = True
            self._over.wait(_REST * seconds)

    def _foretell(self) -> None:
        """Says when the run will end. That may take a twentieth of the time at most."""
        forecasts, pause = forecast.Forecasts(), _WATCH_SECONDS
        while not self._over.wait(pause):
            with self._lock:
                now, times, disk = self._now, self._times, self._disk
                waiting = dispatch.by_priority(self._order)
                if disk and not self._searched:
                    waiting = disk.in_safe_order(waiting)
                seconds = {job: times.left(job, now) for job in self._jobs.running}
                seconds |= {job: times.seconds(job) for job in waiting}
                is_known = sum(map(times.is_known, seconds)) >= _KNOWN * len(seconds) > 0
                doubt = sum(time * times.doubt(job) for job, time in seconds.items())
                rest = self._rest() if len(seconds) > _MOST_JOBS else None
            if is_known:
                storage = (disk.files, disk.limit) if disk else ([], math.inf)
                rest = rest or forecast.rest_of(seconds, self._jobs.capacity, *storage)
                if rest >= 1 and (news := forecasts.news(now, rest, doubt / sum(seconds.values()))):
                    self._say(news)
            pause = max(1.0, 20 * (self._now - now)) if seconds else _WATCH_SECONDS

    def _say(self, text: str) -> None:
        """`jaxsched run` keeps Snakemake's own log quiet."""
        if self._jobs.tasks:
            print(text, file=sys.stderr)
        elif not self._over.is_set():
            self._logger.info(text)

    def _rest(self) -> float:
        """The seconds that the waiting jobs take at least, by their longest path and by each resource."""
        seconds, capacity = self._times.seconds, self._jobs.capacity
        areas = (
            sum(seconds(job) * job.needs.get(name, 0) for job in self._order) / max(has, 1)
            for name, has in capacity.items()
        )
        return max([0.0, *dispatch.longest_path_first(list(self._order), seconds).values(), *areas])

    def _whole_run(self) -> list[Job]:
        """The jobs that have begun and not failed, and then those to come, parents first."""
        begun = [job for job in self._jobs if job.began is not None and not job.failed]
        return [*sorted(begun, key=lambda job: job.began or 0), *dispatch.by_priority(self._order)]

    def _span(self, job: Job, now: float) -> tuple[float, float]:
        if job.began is None:
            return now, now + self._times.seconds(job)
        return job.began, now + self._times.left(job, now) if job.ended is None else job.ended

    def _request(self, jobs: list[Job], seconds: float) -> dict[str, Any]:
        now = self._now
        request = request_for({job: self._span(job, now) for job in jobs}, self._jobs.capacity, self._disk)
        return request | {"now": now, "seconds": seconds}

    def _write(self) -> int:
        """Hands the plan to the writer, if there is one, and returns the count of its jobs."""
        self._unwritten = False
        if not self._writer:
            return 0
        if jobs := self._whole_run():
            self._writer.send(self._request(jobs, 0))
        return len(jobs)

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            if self._is_closing:
                print(f"jaxsched: {text}", file=sys.stderr)
            else:
                self._logger.warning(f"jaxsched: {text}")

    def _save(self) -> None:
        try:
            self._times.save()
            if self._disk:
                self._disk.record.save()
        except (OSError, InputError) as error:
            self._warn(f"the run times are not kept: {error}")

    def _close(self) -> None:
        """Keeps the run times, and leaves the run as it really went in the plan's files."""
        with self._lock:
            self._is_closing, failed = True, self._over.is_set()
            self.abandon()
            self._notice_ends(self._now)
            self._save()
            if not failed:
                self._write()
        if self._writer and not self._writer.close():
            self._warn(f"{[*self._files.values()][-1]} is finished in the background")
