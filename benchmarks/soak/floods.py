"""What strangers can send without limit. Every operator's URL is a path on the loopback mock."""

from itertools import count
from time import monotonic, sleep

from terms_exchange.discovery.fetch_pool import MAX_FETCHES
from terms_exchange.discovery.keyring import MAX_DIRECTORIES
from terms_exchange.discovery.listing import FETCH_SECONDS, MAX_KEYS
from terms_exchange.discovery.sightings import MAX_STRANGERS
from terms_exchange.protocol.keys import PrivateKey
from terms_exchange.runtime import tallies
from terms_exchange.runtime.database import MAX_CONNECTIONS
from tests.support.bot import Bot
from tests.support.servers import PATIENCE

from .clients import NO_KEYS, repeating
from .cluster import GROUPS, THREADS, WORKERS
from .crashes import CRAWLERS, READERS
from .report import of_kind

MAX_REQUESTS = 20_000
MAX_GROWTH_MIB = 48
# The main thread, five housekeepers and the watchdog; for each fetch, a thread and a timer; and
# threads that are ending.
_COMMON_THREADS = 7 + 2 * MAX_FETCHES + 8
MAX_THREADS = {
    "gunicorn": _COMMON_THREADS + THREADS,
    # The gate's standing threads, and the one that Django starts for each request under way.
    "uvicorn": _COMMON_THREADS + 2 * MAX_CONNECTIONS + CRAWLERS + READERS + 3,
}
# Workers that add a stranger at the same moment do not see each other's rows.
SLACK_ROWS = GROUPS * WORKERS * THREADS
MAX_NEW_TALLIES = 5 * tallies.MAX_STRANGERS
# Enough new strangers to show past that slack. A slow machine gets more time to serve them.
MIN_SERVED = 3 * SLACK_ROWS
_EARLIER_STRANGERS = """
from django.utils import timezone
urls = [f"{url}/earlier/{{number}}" for number in range({count})]
Operator.sightings.bulk_create(
    Operator(url=url, known=False, last_seen=timezone.now()) for url in urls
)
listing = dict(keys={{"keys": []}}, fetched_at=0, expires_at=0, checked_at=0)
KeyDirectory.objects.bulk_create(KeyDirectory(url=url, **listing) for url in urls)
"""


class Floods:
    def __init__(self, cluster, clients, report, seconds):
        self.cluster, self.clients, self.report = cluster, clients, report
        self.seconds = seconds
        self._numbers = count()
        self._filler = [PrivateKey.generate() for _ in range(MAX_KEYS - 1)]
        self._forgers = [Bot(cluster.bot.url), Bot(cluster.partner.url)]

    def run(self):
        cluster = self.cluster
        # The table starts full, so even a short flood meets the real limit.
        fill = _EARLIER_STRANGERS.format(url=cluster.directory.url, count=MAX_STRANGERS)
        cluster.groups[0].shell(fill)
        self._tables = cluster.table_sizes()
        self._sizes = {worker: worker.memory_info().rss for worker in cluster.workers()}
        # First, while workers are still willing to wait and the partner's key is not yet fetched.
        self._flood("slow directories", self.slow, {NO_KEYS}, CRAWLERS, pause=0.1)
        self._flood("forged signatures", self.forged, {"signature-invalid", "key-unknown"})
        self._flood("new operators with no keys", self.keyless, {NO_KEYS})
        self._flood("new operators that verify", self.stranger, {200, NO_KEYS}, served=MIN_SERVED)

    def slow(self):
        path = f"/slow/{next(self._numbers)}"
        self.cluster.directory.routes[path] = _drip
        self.clients.send("flood", self.clients.sign(self.cluster.operator(path)))

    def forged(self):
        """A known operator's name, with its key id over a wrong signature or with a wrong key."""
        number, clients = next(self._numbers), self.clients
        headers = clients.sign(self._forgers[number % 2])
        if number % 3:
            genuine = clients.sign([self.cluster.bot, self.cluster.partner][number % 2])
            headers = genuine | {"Signature": headers["Signature"]}
        clients.send("flood", headers)

    def keyless(self):
        operator = self.cluster.operator(f"/missing/{next(self._numbers)}")
        self.clients.send("flood", self.clients.sign(operator))

    def stranger(self):
        number = next(self._numbers)
        path, group = f"/new/{number}", self.cluster.groups[number % GROUPS]
        operator = self.cluster.operator(path)
        self.cluster.directory.publish(operator.key, *self._filler, path=path)
        # A worker that will not wait still fetches the keys, so a later try gets through.
        for _ in range(4):
            if self.clients.send("flood", self.clients.sign(operator), group=group).outcome == 200:
                return
            sleep(0.05)

    def _flood(self, title, action, outcomes, senders=8, pause=0.005, served=0):
        clients, report = self.clients, self.report
        report.begin(f"A flood of {title}")
        first, started = len(clients.answers), monotonic()
        threads, growth = dict.fromkeys(MAX_THREADS, 0), 0
        workers = [
            (w, group.server) for group in self.cluster.groups for w in self.cluster.workers(group)
        ]
        honest = [*[clients.reader] * READERS, clients.trespasser, clients.partner, clients.paid]
        with repeating([action] * senders, pause), repeating(honest, pause=0.05):
            while len(answers := clients.answers[first:]) < MAX_REQUESTS:
                extra = 0 if _has_every_kind(answers) and _served(answers) >= served else PATIENCE
                if monotonic() - started > self.seconds + extra:
                    break
                sleep(0.1)
                for worker, server in workers:
                    threads[server] = max(threads[server], worker.num_threads())
                    growth = max(growth, (worker.memory_info().rss - self._sizes[worker]) / 2**20)
        answers, seconds = clients.answers[first:], monotonic() - started

        report.show(answers)
        report.expect(
            of_kind(answers, "flood"), outcomes | report.excused, "the flood got its proper answer"
        )
        if served:
            report.check(_served(answers) >= served, f"{_served(answers)} joined a full table")
        report.expect_readers(answers)
        report.expect_quick(of_kind(answers, "reader"), "readers", client_seconds=READERS * seconds)
        report.expect(
            of_kind(answers, "partner", "paid"),
            {200} | report.excused,
            "known operators were served",
        )
        report.check(_has_every_kind(answers), "each kind of client got through")
        held = max(answer.directories for answer in answers)
        for what, peak, limit in [
            *((f"threads under {each}", threads[each], MAX_THREADS[each]) for each in threads),
            ("MiB more than before the floods", growth, MAX_GROWTH_MIB),
            ("directories in memory", held, MAX_DIRECTORIES),
        ]:
            report.check(peak <= limit, f"a worker had at most {peak:.0f} {what} (limit {limit})")
        self._check_tables()

    def _check_tables(self):
        sizes = self.cluster.table_sizes()
        # Each of these rows is a delivery. `books` accounts for them.
        for table in ("receipt", "pendingreceipt", "voucheruse"):
            del sizes[table]
        grown = {t: size - self._tables[t] for t, size in sizes.items() if size > self._tables[t]}
        self.report.check(
            all(n <= (MAX_NEW_TALLIES if t == "tally" else SLACK_ROWS) for t, n in grown.items()),
            f"new rows: {grown} (limit {MAX_NEW_TALLIES} tallies, {SLACK_ROWS} of any other)",
        )
        keys = self.cluster.redis.client.info("keyspace")["db0"]
        self.report.check(
            # The epoch, the set of nonces, and the spans of those that were pruned.
            keys["keys"] - keys["expires"] <= 3,
            f"{keys['expires']} of Redis's {keys['keys']} keys expire",
        )


def _has_every_kind(answers):
    """A known operator counts only once it has been served, so that 503s alone never pass."""
    answered = {answer.kind for answer in answers}
    served = {answer.kind for answer in answers if answer.outcome == 200}
    return {"flood", "reader", "trespasser"} <= answered and {"partner", "paid"} <= served


def _served(answers):
    return sum(answer.outcome == 200 for answer in of_kind(answers, "flood"))


def _drip(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    for _ in range(int(4 * FETCH_SECONDS)):
        handler.wfile.write(b" ")
        sleep(0.5)
