"""Two gunicorn groups that serve one host name, and share PostgreSQL and Redis."""

from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from tests.settings import MIDDLEWARE
from tests.support.bot import Bot
from tests.support.directory import DirectoryServer
from tests.support.servers import CHECKOUT, HOST, PostgreSQL, Redis, Site, wait_until

GROUPS, WORKERS, THREADS = 2, 2, 2
TERMS = (CHECKOUT / "tests/site/terms.txt").read_text()
NO_LIMIT = "--rate-limit=1000000"
_GAUGES = ["tests.live.middleware.name_worker", "benchmarks.soak.middleware.count_directories"]


class Cluster:
    # Sent as the Host of every request, and never looked up.
    host = "news.example"
    url = f"http://{host}"

    def __init__(self, stack, redis_timeout):
        self.directory = stack.enter_context(
            DirectoryServer(Path(stack.enter_context(TemporaryDirectory())))
        )
        self.redis = stack.enter_context(Redis())
        self.postgresql = stack.enter_context(PostgreSQL(durable=True))
        # With no health checks, so that the gate meets every dead connection.
        self.database = self.postgresql.new_database() | {"CONN_MAX_AGE": None}
        # Both are known to the site. It holds the bot's key, and has to fetch the partner's.
        self.bot, self.partner = self.operator("/bot"), self.operator("/partner")
        self.directory.publish(self.partner.key, path="/partner")
        settings = self.redis.settings(timeout=redis_timeout, DISCOVERY=self.directory.discovery)
        options = {
            "workers": WORKERS,
            "database": self.database,
            "settings": settings | {"MIDDLEWARE": [*_GAUGES, *MIDDLEWARE]},
        }
        threads = f"--threads={THREADS}"
        first = Site(arguments=[threads], terms=TERMS, setup=self._register, **options)
        preloaded = Site(arguments=[threads, "--preload"], **options)
        self.groups = [stack.enter_context(group) for group in (first, preloaded)]
        self.manage = self.groups[0].manage

    def operator(self, path):
        return Bot(self.directory.url + path)

    def workers(self, group=None):
        groups = [group] if group else self.groups
        return [child for each in groups for child in psutil.Process(each.process.pid).children()]

    def pids(self):
        return {worker.pid for worker in self.workers()}

    def kill_postgresql(self):
        # Each backend leads a process group of its own, so the server's signal misses them.
        server = psutil.Process(self.postgresql.process.pid)
        server.suspend()
        backends = server.children()
        for backend in backends:
            with suppress(psutil.NoSuchProcess):
                backend.kill()
        self.postgresql.kill()
        wait_until(lambda: not any(map(_is_alive, backends)), "PostgreSQL's backends to end")

    def query(self, statement):
        address = {"host": HOST, "port": self.postgresql.port, "dbname": self.database["NAME"]}
        with psycopg.connect(user="postgres", **address) as connection:
            return connection.execute(statement).fetchall()

    def rows(self, table, where="true"):
        return self.query(f"SELECT count(*) FROM terms_exchange_{table} WHERE {where}")[0][0]

    def table_sizes(self):
        names = self.query("SELECT tablename FROM pg_tables WHERE tablename ~ '^terms_exchange_'")
        tables = [name.removeprefix("terms_exchange_") for (name,) in names]
        return {table: self.rows(table) for table in tables}

    def _register(self, site):
        self.bot.register(site, NO_LIMIT)
        site.manage("terms_trust", "operator", self.partner.url, "--approve", NO_LIMIT)


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@contextmanager
def running_cluster(redis_timeout):
    with ExitStack() as stack:
        yield Cluster(stack, redis_timeout)
