"""How long each job is expected to take: from benchmark files, earlier runs, the Snakefile, and this run."""

import collections
import contextlib
import csv
import json
import math
import pathlib
import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

from jaxsched._apps.engines.snakemake import records
from jaxsched._apps.engines.snakemake.inputs import Growth, Inputs
from jaxsched._apps.engines.snakemake.jobs import Job, name_of

_MEASURED, _STATED, _UNKNOWN = "measured", "stated", "unknown"
_UNKNOWN_SECONDS, _LEAST_SECONDS = 60.0, 0.01
_SIBLINGS_READ = 20
# How far off a forecast may be, as a logarithm: from jobs' own times, from others', and from stated ones.
_OWN_DOUBT, _RULE_DOUBT, _STATED_DOUBT = 0.15, 0.3, 0.5


class _Guess(NamedTuple):
    seconds: float
    source: str
    is_own: bool = False
    is_sized: bool = False


class RunTimes:
    """It must see each job before that begins, since Snakemake then deletes the benchmark file."""

    def __init__(self, siblings: Iterable[Any], inputs: Inputs) -> None:
        """`siblings` are Snakemake's jobs that need not run. Their benchmarks tell of their rules."""
        self._inputs, self._record = inputs, records.Record(records.TIMES)
        # The seconds for which a job held its cores beyond those of its benchmark, and each rule's median.
        self._overheads = records.Record(records.OVERHEADS)
        self._overhead = {
            rule: statistics.median(own.values()) for rule, own in self._overheads.items() if own
        }
        self._by_rule = collections.defaultdict(dict, {rule: dict(own) for rule, own in self._record.items()})
        self._guesses: dict[Job, _Guess] = {}
        # For a rule, or a source of guesses: the seconds that its jobs took in this run, and those guessed.
        self._totals: dict[tuple[str, str], list[float]] = collections.defaultdict(lambda: [0.0, 0.0])
        # For some wildcards' values, as of one sample: the jobs that have them, and how long each took.
        self._alike: dict[Any, list[tuple[Job, float]]] = collections.defaultdict(list)
        self._factors: dict[Any, float] = {}
        tried = collections.Counter[str]()
        for job in siblings:
            tried[job.rule.name] += 1
            if tried[job.rule.name] <= _SIBLINGS_READ and self._read_benchmark(job):
                inputs.note(job)

    def meet(self, jobs: Iterable[Job]) -> None:
        new = [job for job in jobs if job not in self._guesses]
        for member in (member for job in new for member in job.members):
            self._read_benchmark(member)
        growths = {rule: Growth(own, self._inputs.record[rule]) for rule, own in self._by_rule.items() if own}

        def guess(name: str, rule: str, members: list[Any]) -> _Guess:
            if name in self._by_rule[rule]:
                return _Guess(self._by_rule[rule][name], _MEASURED, True)
            if rule in growths:
                size = self._inputs.size(members[0]) if self._inputs.record[rule] else 0
                return _Guess(growths[rule].likely(size), _MEASURED, is_sized=bool(size))
            if len(members) > 1:
                parts = [guess(name_of(one), one.rule.name, [one]) for one in members]
                return _Guess(sum(part.seconds for part in parts), max(part.source for part in parts))
            if members[0].is_norun:
                return _Guess(0, _MEASURED)
            minutes = members[0].resources.get("runtime")
            return (
                _Guess(60.0 * minutes, _STATED)
                if isinstance(minutes, int)
                else _Guess(_UNKNOWN_SECONDS, _UNKNOWN)
            )

        for job in new:
            own = guess(job.name, job.rule, job.members)
            if not own.is_own and (seconds := job.stated.get("seconds")) is not None:
                own = _Guess(seconds, _STATED)
            self._guesses[job] = own._replace(seconds=max(own.seconds, _LEAST_SECONDS))

    def seconds(self, job: Job) -> float:
        """Without a time of its own, a job is as much slower than its rule as its sample's others were."""
        guess = self._guesses[job]
        sample = None if guess.is_own or guess.is_sized else _sample_of(job)
        if sample in self._alike and sample not in self._factors:
            ratios = (took / self._usual(other) for other, took in self._alike[sample])
            self._factors[sample] = statistics.geometric_mean(ratios)
        return self._usual(job) * self._factors.get(sample, 1) + self._overhead.get(job.rule, 0)

    def doubt(self, job: Job) -> float:
        guess = self._guesses[job]
        is_tried = guess.source == _MEASURED or (job.rule, guess.source) in self._totals
        return _OWN_DOUBT if guess.is_own else _RULE_DOUBT if is_tried else _STATED_DOUBT

    def _usual(self, job: Job) -> float:
        """The guess, corrected by how its rule's jobs, or else guesses of its kind, fared in this run."""
        seconds, source, *_ = self._guesses[job]
        kinds = (job.rule, source), *[("", source)] * (source != _MEASURED)
        took, guessed = next((self._totals[kind] for kind in kinds if kind in self._totals), (1, 1))
        # A measured time counts as one more job that was right, so that a few tiny ones cannot rescale it.
        trust = seconds * (source == _MEASURED)
        return max(seconds * (took + trust) / (guessed + trust), _LEAST_SECONDS)

    def left(self, job: Job, now: float) -> float:
        """The seconds that a running job still needs. The longer it is overdue, the more they are."""
        assert job.began is not None
        left = (job.ran_from or job.began) + self.seconds(job) - now
        return max(left, -left / 2, _LEAST_SECONDS)

    def is_known(self, job: Job) -> bool:
        source = self._guesses[job].source
        return source != _UNKNOWN or (job.rule, source) in self._totals

    def learn(self, job: Job) -> None:
        assert job.began is not None and job.ended is not None
        # Snakemake may be slow to notice an end, and the benchmark is not.
        measured = self._read_benchmark(job.members[0]) if len(job.members) == 1 else None
        if (took := measured or _run_time(job)) is None:
            return
        guessed, source, *_ = self._guesses[job]
        self._record[job.rule][job.name] = round(took, 3)
        self._inputs.note(job.members[0])
        if measured and not job.is_remote:
            self._overheads[job.rule][job.name] = round(max(job.ended - job.began - measured, 0), 3)
        if sample := _sample_of(job):
            self._alike[sample].append((job, max(took, _LEAST_SECONDS)))
        self._factors.clear()
        for kind in (job.rule, source), ("", source):
            self._totals[kind][0] += took
            self._totals[kind][1] += guessed

    def save(self) -> None:
        for record in self._record, self._overheads, self._inputs.record:
            record.save()

    def _read_benchmark(self, job: Any) -> float | None:
        """A table, or JSON lines, with a row for each repeat. A damaged one only costs its knowledge."""
        if not job.benchmark:
            return None
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, csv.Error):
            lines = pathlib.Path(job.benchmark).read_text("utf-8").splitlines()
            is_json = str(job.benchmark).endswith(".jsonl")
            rows = map(json.loads, lines) if is_json else csv.DictReader(lines, delimiter="\t")
            if 0 < (seconds := sum(float(row["s"]) for row in rows)) < math.inf:
                self._by_rule[job.rule.name][name_of(job)] = seconds
                return seconds
        return None


def _run_time(job: Job) -> float | None:
    """From submission to the noticed end is no run time: it has the cluster's queue and the polling."""
    start, finish = (job.ran_from, job.ran_until) if job.is_remote else (job.began, job.ended)
    return None if start is None or finish is None else max(finish - start, _LEAST_SECONDS)


def _sample_of(job: Job) -> frozenset[tuple[str, str]]:
    return frozenset(job.members[0].wildcards_dict.items())
