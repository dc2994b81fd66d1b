"""The core's island on a GPU, which launches at its own pace while the host's generations come and go."""

import concurrent.futures
import time

import numpy as np

from jaxsched._core.brood import Brood
from jaxsched._core.population import Generation

# A first guess at what a warp does in a second.
_WORK_A_SECOND = 1e6
# Without a clock, a warp does this share of the work of an island on the host.
_UNTIMED_SHARE = 1 / 16


class Breeding:
    """A brood, and the thread that launches it again and again for as long as its population is advanced.

    Attributes:
        card: the GPU's name.
    """

    def __init__(self, brood: Brood, card: str, seconds: float, run_seconds: float) -> None:
        """A launch takes so many `seconds`."""
        self._brood, self.card, self._seconds, self._run_seconds = brood, card, seconds, run_seconds
        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        self._job: concurrent.futures.Future[None] | None = None
        self._rate, self._until, self._done, self._reported = _WORK_A_SECOND, 0.0, 0.0, 0.0

    def follow(
        self, generation: Generation, seed: np.random.SeedSequence, seconds: float, left: float
    ) -> None:
        """Takes part in a generation of so many `seconds`, when so many are `left` of the run."""
        self._brood.take_share(generation.progress[0])
        now, (first, last) = time.perf_counter(), generation.progress
        ahead = min(first + (last - first) * self._seconds / seconds, 1.0)
        self._generation, self._end = generation._replace(progress=(first, ahead)), now + left
        self._until = now + 2 * seconds
        if self._job is None or (self._job.done() and not self._job.exception()):
            self._job = self._thread.submit(self._keep_launching, np.random.default_rng(seed))

    def run_once(self, generation: Generation, seed: np.random.SeedSequence, run_work: float) -> None:
        """Takes part in a generation that has no clock."""

        def launch() -> None:
            own = generation._replace(work=_UNTIMED_SHARE * generation.work)
            self._done += self._brood.launch(
                seed.generate_state(1, np.uint64)[0], own, _UNTIMED_SHARE * run_work
            ).work

        self._brood.take_share(generation.progress[0])
        self._job = self._thread.submit(launch)

    def report(self, waits: bool) -> float:
        """The work done since the last report. If it `waits`, the launch that is running is the last."""
        if self._job and (waits or self._job.done()):
            job, self._job, self._until = self._job, None, 0.0
            job.result()
        earlier, self._reported = self._reported, self._done
        return self._reported - earlier

    def close(self) -> None:
        self._until = 0.0
        self._thread.shutdown()

    def _keep_launching(self, random: np.random.Generator) -> None:
        taken = 0.0
        while (now := time.perf_counter()) < self._until and (left := self._end - now) > taken / 2:
            seconds = min(self._seconds, left)
            # The warps get a little more than they can do, so that all end at the same moment.
            generation = self._generation._replace(work=1.05 * self._rate * seconds)
            seed = random.integers(2**64, dtype=np.uint64)
            work, taken = self._brood.launch(seed, generation, self._rate * self._run_seconds, seconds)
            if not work:
                return
            self._done, self._rate = self._done + work, work / self._brood.warps / taken
