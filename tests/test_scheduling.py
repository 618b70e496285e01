from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

import pytest

from gramufen import scheduling
from gramufen.scheduling import Scheduler, yield_to_shorter_jobs

TIMEOUT_SECONDS = 60
LONG_JOB_SECONDS = 1000


@pytest.fixture
def executor():
    with ThreadPoolExecutor(1) as executor:
        yield executor


def start_long_job(executor, scheduler, lock):
    """Return the job's future, and the event that lets it reach its yield point."""
    started, may_yield = Event(), Event()

    def run_long_job():
        with scheduler.run_job(LONG_JOB_SECONDS), lock:
            started.set()
            may_yield.wait(TIMEOUT_SECONDS)
            yield_to_shorter_jobs()

    future = executor.submit(run_long_job)
    assert started.wait(TIMEOUT_SECONDS)
    return future, may_yield


def test_a_short_job_starts_at_once_and_pauses_a_long_one(executor, monkeypatch):
    monkeypatch.setattr(scheduling, "STALL_SECONDS", TIMEOUT_SECONDS)
    scheduler = Scheduler(slot_count=1)
    long_job, may_yield = start_long_job(executor, scheduler, Lock())
    with scheduler.run_job():
        assert not long_job.done()
        may_yield.set()
        with pytest.raises(TimeoutError):
            long_job.result(0.2)
    long_job.result(TIMEOUT_SECONDS)


def test_a_paused_job_that_holds_a_lock_causes_no_deadlock(executor, monkeypatch):
    monkeypatch.setattr(scheduling, "STALL_SECONDS", 0.1)
    scheduler, lock = Scheduler(slot_count=1), Lock()
    _, may_yield = start_long_job(executor, scheduler, lock)
    with scheduler.run_job():
        may_yield.set()
        assert lock.acquire(timeout=TIMEOUT_SECONDS)


@pytest.mark.parametrize("slot_count", [2, None])
def test_jobs_run_concurrently_while_slots_are_free(executor, monkeypatch, slot_count):
    monkeypatch.setattr(scheduling, "STALL_SECONDS", TIMEOUT_SECONDS)
    scheduler = Scheduler(slot_count)
    long_job, may_yield = start_long_job(executor, scheduler, Lock())
    with scheduler.run_job():
        may_yield.set()
        long_job.result(TIMEOUT_SECONDS / 2)


def test_a_failed_job_frees_its_slot(executor, monkeypatch):
    monkeypatch.setattr(scheduling, "STALL_SECONDS", TIMEOUT_SECONDS)
    scheduler = Scheduler(slot_count=1)
    with pytest.raises(ValueError), scheduler.run_job(), scheduler.run_job():
        raise ValueError
    long_job, may_yield = start_long_job(executor, scheduler, Lock())
    may_yield.set()
    long_job.result(TIMEOUT_SECONDS / 2)
