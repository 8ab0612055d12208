"""The clients, and their record of every answer."""

import random
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from threading import Event
from time import monotonic
from typing import NamedTuple

from tests.support.bot import send

OPEN, CLOSED = "/news/story", "/private/story"
NO_ANSWER, UNAVAILABLE, NO_KEYS = "no-answer", "store-unavailable", "directory-unavailable"
# Few enough that a replay's signature has not yet expired.
REMEMBERED = 200


class Answer(NamedTuple):
    kind: str
    started: float
    seconds: float
    # A refusal's code, a status, or NO_ANSWER.
    outcome: str | int
    # Those of the request.
    headers: dict[str, str]
    receipt: str | None = None
    worker: int | None = None
    directories: int = 0

    @property
    def signature(self):
        return self.headers.get("Signature")

    @property
    def voucher(self):
        return self.headers.get("Access-Payment")


class Clients:
    """Each method from `reader` on sends one request, to either group."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.answers = []
        # Added before they are sent, so that a copy can race the first use.
        self._requests = deque(maxlen=REMEMBERED)
        self._vouchers = deque(maxlen=REMEMBERED)

    def send(self, kind, headers, target=OPEN, group=None):
        group = group or random.choice(self.cluster.groups)
        started = monotonic()
        try:
            reply = send(group, target, headers | {"Host": self.cluster.host})
            answer = Answer(
                kind,
                started,
                monotonic() - started,
                reply.outcome,
                headers,
                reply.headers["Access-Receipt"],
                int(reply.headers.get("Worker", 0)),
                int(reply.headers.get("Directories", 0)),
            )
        except (OSError, HTTPException, ValueError):
            answer = Answer(kind, started, monotonic() - started, NO_ANSWER, headers)
        self.answers.append(answer)
        return answer

    def sign(self, operator=None, voucher=None):
        purpose = "train-ai" if voucher else "search"
        return (operator or self.cluster.bot).headers(self.cluster, OPEN, purpose, voucher=voucher)

    def new_voucher(self):
        return self.cluster.bot.voucher(self.cluster)

    def sign_with_new_voucher(self):
        return self.sign(voucher=self.new_voucher())

    def reader(self):
        return self.send("reader", {})

    def reading_view(self):
        return self.send("reads", {}, "/news/read")

    def writing_view(self):
        return self.send("writes", {}, "/news/read-then-write")

    def trespasser(self):
        return self.send("trespasser", {}, CLOSED)

    def free(self):
        self._requests.append(headers := self.sign())
        return self.send("free", headers)

    def paid(self):
        self._vouchers.append(voucher := self.new_voucher())
        return self.send("paid", self.sign(voucher=voucher))

    def replay(self):
        if self._requests:
            self.send("replay", _latest_or_any(self._requests))

    def reuse(self):
        if self._vouchers:
            self.send("reuse", self.sign(voucher=_latest_or_any(self._vouchers)))

    def partner(self):
        return self.send("partner", self.sign(self.cluster.partner))


def _latest_or_any(earlier):
    return earlier[-1] if random.random() < 0.3 else random.choice(earlier)


@contextmanager
def repeating(actions, pause):
    """Repeat each action in a thread of its own, until the block ends."""
    done = Event()

    def repeat(action):
        while not done.wait(random.uniform(0, 2 * pause)):
            action()

    with ThreadPoolExecutor(len(actions)) as pool:
        loops = [pool.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            done.set()
        for loop in loops:
            loop.result()
