"""Ways to stop a database or a view at a known moment, and what must hold meanwhile."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import psycopg

from tests.support.bot import send
from tests.support.servers import HOST, PostgreSQL, wait_until

STORY = "/news/story"
CHECKPOINT = "/terms/api/log/checkpoint/"
UNAVAILABLE = "store-unavailable"
SHORT_DEADLINE = {"TERMS_EXCHANGE": {"DATABASE_TIMEOUT": 1}}


def when_available(request):
    """Repeat a request until it gets no 503, which a busy machine can cause at any time."""
    return wait_until(lambda: (reply := request()).status != 503 and reply, "the database")


def assert_terms_hold(site):
    assert send(site, "/about").outcome == 200
    assert send(site, STORY).outcome == 200
    assert send(site, "/private/story").outcome == "unsigned-denied"
    assert send(site, STORY, {"User-Agent": "GPTBot/1.2"}).status == 402
    assert send(site, "/.well-known/terms.txt").outcome == 200


def connect(server, name="postgres"):
    return psycopg.connect(
        host=HOST, port=server.port, user="postgres", dbname=name, autocommit=True
    )


@contextmanager
def hung(server):
    """Stop every process of a database, which keeps its sockets open."""
    with ExitStack() as stack:
        pids = [server.process.pid]
        link = stack.enter_context(connect(server)) if isinstance(server, PostgreSQL) else None
        stack.callback(_signal, pids, signal.SIGCONT)
        _signal(pids, signal.SIGSTOP)
        if link:
            # Each of its children leads a process group of its own.
            pids += [pid for (pid,) in link.execute("SELECT pid FROM pg_stat_activity")]
            _signal(pids, signal.SIGSTOP)
        yield


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class WaitingRoom:
    """Keeps requests inside one of the views that wait, until the block ends."""

    def __init__(self, site, path="/news/waits"):
        self._folder = Path(mkdtemp(dir=site.folder))
        self.target = f"{path}?in={self._folder}"
        self._pool = ThreadPoolExecutor(200)
        self._requests = []

    @property
    def occupants(self):
        return list(self._folder.iterdir())

    @property
    def outcomes(self):
        return [request.result().outcome for request in self._requests]

    def enter(self, send, count=1):
        """Call `send(target)` in threads, and wait until each is in the view or has its answer."""
        self._requests += [self._pool.submit(send, self.target) for _ in range(count)]
        wait_until(lambda: len(self.occupants) >= self._unanswered(), "the view")

    def admit_one(self, send):
        """Like `enter`, but try again if the request is refused before the view."""
        wait_until(lambda: self.enter(send) or self.occupants, "a request to get in")

    def empty(self):
        def is_empty():
            for marker in self.occupants:
                marker.unlink()
            return not self._unanswered()

        wait_until(is_empty, "the answers")

    def _unanswered(self):
        return sum(not request.done() for request in self._requests)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.empty()
        self._pool.shutdown()
