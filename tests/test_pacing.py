from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

import pytest
from django.core.signals import request_finished, request_started

from terms_exchange import pacing

pytestmark = pytest.mark.django_db(transaction=True)


def test_background_work_waits_for_the_requests_under_way(monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_WAIT_SECONDS", 60)
    listening, requested = Event(), Event()

    def work():
        with pacing.requests_first(60):
            listening.set()
            requested.wait(60)
            return list(pacing.yielding(range(100)))

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        listening.wait(60)
        request_started.send(None)
        request_started.send(None)
        requested.set()
        request_finished.send(None)
        assert wait([working], 0.1).not_done
        request_finished.send(None)
        assert working.result(30) == list(range(100))


def test_a_request_that_never_ends_does_not_stop_it():
    receivers = len(request_started.receivers), len(request_finished.receivers)
    with pacing.requests_first(60):
        request_started.send(None)
        assert list(pacing.yielding(range(20))) == list(range(20))
    assert (len(request_started.receivers), len(request_finished.receivers)) == receivers


def test_the_waiting_ends_with_its_patience(monkeypatch):
    waits = []
    monkeypatch.setattr(pacing, "monotonic", lambda: sum(waits))
    with pacing.requests_first(3.5 * pacing.LONGEST_WAIT_SECONDS):
        monkeypatch.setattr(pacing._ahead.get().all_done, "wait", waits.append)
        request_started.send(None)
        list(pacing.yielding(range(500)))
    assert sum(waits) == pytest.approx(3.5 * pacing.LONGEST_WAIT_SECONDS)
