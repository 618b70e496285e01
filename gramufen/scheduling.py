"""Cooperative scheduling of a server's requests: a multilevel feedback queue.

A job's level grows with the logarithm of its estimated plus elapsed running time. At each call of
`yield_to_shorter_jobs`, a job pauses while jobs of a lower level, or earlier ones of the same
level, fill the slots. A new short job never waits for a long one to reach such a call.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Condition

FIRST_LEVEL_SECONDS = 0.5  # Levels end at 0.5, 1.5, 3.5, 7.5... seconds.
# A job that has not yielded for this long frees its slot: it may need a paused job's lock.
STALL_SECONDS = 2.0
POLL_SECONDS = 0.05


@dataclass(eq=False)
class _Job:
    scheduler: "Scheduler"
    charged_seconds: float
    resumed_at: float | None = None  # None while it is paused.

    def get_running_seconds(self) -> float:
        return 0.0 if self.resumed_at is None else time.monotonic() - self.resumed_at

    def get_level(self) -> int:
        seconds = self.charged_seconds + self.get_running_seconds()
        return int(math.log2(1 + seconds / FIRST_LEVEL_SECONDS))


_current_job: ContextVar[_Job | None] = ContextVar("current_job", default=None)


class Scheduler:
    """Jobs run on their callers' threads. With `slot_count=None`, none is ever paused."""

    def __init__(self, slot_count: int | None = None) -> None:
        self.slot_count = slot_count
        self._jobs: list[_Job] = []  # In order of arrival.
        self._condition = Condition()

    @contextmanager
    def run_job(self, estimated_seconds: float = 0.0) -> Iterator[None]:
        """Run the block as a job, or as part of the enclosing job. The block must not `yield`."""
        if self.slot_count is None or _current_job.get():
            yield
            return
        job = _Job(self, estimated_seconds)
        token = _current_job.set(job)
        with self._condition:
            self._jobs.append(job)
        try:
            self._wait_for_slot(job)
            yield
        finally:
            _current_job.reset(token)
            with self._condition:
                self._jobs.remove(job)
                self._condition.notify_all()

    def _wait_for_slot(self, job: _Job) -> None:
        with self._condition:
            job.charged_seconds += job.get_running_seconds()
            job.resumed_at = None
            if not self._has_slot(job):
                self._condition.notify_all()
            while not self._has_slot(job):
                self._condition.wait(POLL_SECONDS)  # Levels also change as time passes.
            job.resumed_at = time.monotonic()

    def _has_slot(self, job: _Job) -> bool:
        active_jobs = [other for other in self._jobs if other.get_running_seconds() < STALL_SECONDS]
        return job in sorted(active_jobs, key=_Job.get_level)[: self.slot_count]


def yield_to_shorter_jobs() -> None:
    """Call between the steps of a long computation. Outside a job it does nothing."""
    if job := _current_job.get():
        job.scheduler._wait_for_slot(job)
