"""Long work in the background, in a process that also serves requests."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from time import monotonic, sleep
from typing import Any, TypeVar

from django.core.signals import request_finished, request_started

_Item = TypeVar("_Item")

ITEMS_PER_TURN = 8
# So that the work goes on beside a slow request, or a steady stream of them.
LONGEST_WAIT_SECONDS = 0.01


class _Requests:
    """Those that began while it was listening."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.under_way = 0
        self.all_done = Event()
        self.all_done.set()

    def started(self, **kwargs: Any) -> None:
        self.under_way += 1
        self.all_done.clear()

    def finished(self, **kwargs: Any) -> None:
        self.under_way = max(self.under_way - 1, 0)
        if not self.under_way:
            self.all_done.set()

    def wait(self) -> None:
        if self.under_way and self.patience > 0:
            started = monotonic()
            self.all_done.wait(min(self.patience, LONGEST_WAIT_SECONDS))
            self.patience -= monotonic() - started


_ahead: ContextVar[_Requests | None] = ContextVar("requests_ahead", default=None)


@contextmanager
def requests_first(patience: float) -> Iterator[None]:
    """Within this, `give_way` waits for the requests under way, for `patience` seconds in all."""
    requests = _Requests(patience)
    request_started.connect(requests.started, weak=False)
    request_finished.connect(requests.finished, weak=False)
    token = _ahead.set(requests)
    try:
        yield
    finally:
        _ahead.reset(token)
        request_started.disconnect(requests.started)
        request_finished.disconnect(requests.finished)


def give_way() -> None:
    """Let go of the interpreter. Otherwise a request waits 5 ms after each call to the system."""
    sleep(0)
    if requests := _ahead.get():
        requests.wait()


def yielding(items: Iterable[_Item]) -> Iterator[_Item]:
    for count, item in enumerate(items, start=1):
        yield item
        if count % ITEMS_PER_TURN == 0:
            give_way()
