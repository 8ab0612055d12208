"""A gunicorn group and a uvicorn group that serve one host name, and share their stores."""

import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from tests.settings import MIDDLEWARE
from tests.support.bot import Bot
from tests.support.directory import DirectoryServer
from tests.support.servers import (
    CHECKOUT,
    HOST,
    PATIENCE,
    PATIENT_SQLITE,
    PostgreSQL,
    Redis,
    Site,
    wait_until,
)

GROUPS, WORKERS, THREADS = 2, 2, 2
# The default, which a `Site` would otherwise raise.
DATABASE_TIMEOUT = 2
TERMS = (CHECKOUT / "tests/site/terms.txt").read_text()
NO_LIMIT = "--rate-limit=1000000"


class Cluster:
    """Its servers run until `stack` closes. A subclass gives `query`."""

    # Sent as the Host of every request, and never looked up.
    host = "news.example"
    url = f"http://{host}"

    def __init__(self, stack, database, settings, gunicorn_arguments=()):
        folder = Path(stack.enter_context(TemporaryDirectory()))
        self.directory = stack.enter_context(DirectoryServer(folder))
        self.bot = self.operator("/bot")
        gate = {"DATABASE_TIMEOUT": DATABASE_TIMEOUT, "DISCOVERY": self.directory.discovery}
        settings = settings | {
            "MIDDLEWARE": ["benchmarks.soak.middleware.Gauges", *MIDDLEWARE],
            "ROOT_URLCONF": "benchmarks.soak.urls",
            "TERMS_EXCHANGE": settings.get("TERMS_EXCHANGE", {}) | gate,
        }
        options = {"workers": WORKERS, "settings": settings}
        wsgi = Site(
            arguments=[f"--threads={THREADS}", *gunicorn_arguments],
            database=database,
            terms=TERMS,
            setup=self._register,
            **options,
        )
        self.database = stack.enter_context(wsgi).database
        # After its usual 5 s, uvicorn would take a worker on a busy machine for hung, and kill it.
        patient = ["--timeout-worker-healthcheck=20"]
        asgi = Site("uvicorn", arguments=patient, database=self.database, **options)
        self.groups = [wsgi, stack.enter_context(asgi)]
        self.manage = wsgi.manage
        self._not_workers = {
            child for child in _children(asgi) if "resource_tracker" in " ".join(child.cmdline())
        }

    def operator(self, path):
        return Bot(self.directory.url + path)

    def workers(self, group=None):
        groups = [group] if group else self.groups
        return [c for each in groups for c in _children(each) if c not in self._not_workers]

    def pids(self):
        return {worker.pid for worker in self.workers()}

    def has_saved_terms(self):
        return all(any(group.folder.glob("terms-exchange-" + "?" * 32)) for group in self.groups)

    def query(self, statement):
        raise NotImplementedError

    def rows(self, table, where="true"):
        return self.query(f"SELECT count(*) FROM terms_exchange_{table} WHERE {where}")[0][0]

    def _register(self, site):
        self.bot.register(site, NO_LIMIT)


class PostgreSQLCluster(Cluster):
    title = "PostgreSQL with Redis"

    def __init__(self, stack, *, patient):
        self.redis = stack.enter_context(Redis())
        self.postgresql = stack.enter_context(PostgreSQL(durable=True))
        settings = self.redis.settings(timeout=2 if patient else 0.5)
        super().__init__(stack, self.postgresql.new_database(), settings, ["--preload"])

    def kill_postgresql(self):
        kill(self._suspend_postgresql())
        self.postgresql.kill()

    @contextmanager
    def hung_postgresql(self):
        processes = self._suspend_postgresql()
        try:
            yield
        finally:
            _each(processes, psutil.Process.resume)

    def query(self, statement):
        address = {"host": HOST, "port": self.postgresql.port, "dbname": self.database["NAME"]}
        with psycopg.connect(user="postgres", **address) as connection:
            return connection.execute(statement).fetchall()

    def table_sizes(self):
        names = self.query("SELECT tablename FROM pg_tables WHERE tablename ~ '^terms_exchange_'")
        tables = [name.removeprefix("terms_exchange_") for (name,) in names]
        return {table: self.rows(table) for table in tables}

    def _register(self, site):
        super()._register(site)
        # For the floods. The site holds the bot's key, and has to fetch the partner's.
        self.partner = self.operator("/partner")
        self.directory.publish(self.partner.key, path="/partner")
        site.manage("terms_trust", "operator", self.partner.url, "--approve", NO_LIMIT)

    def _suspend_postgresql(self):
        # Each backend leads a process group of its own, so the server's signal misses them.
        server = psutil.Process(self.postgresql.process.pid)
        server.suspend()
        wait_until(lambda: server.status() == psutil.STATUS_STOPPED, "PostgreSQL to stop")
        backends = server.children()
        _each(backends, psutil.Process.suspend)
        return [*backends, server]


class SQLiteCluster(Cluster):
    title = "SQLite as startproject makes it"

    def __init__(self, stack, *, patient):
        super().__init__(stack, PATIENT_SQLITE if patient else None, {})

    @contextmanager
    def outside_reader(self):
        """Keep a read open, as a backup or a report does. Nobody can write meanwhile."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            connection.execute("SELECT count(*) FROM django_migrations").fetchall()
            yield

    def query(self, statement):
        with self._connect() as connection:
            return connection.execute(statement).fetchall()

    def _connect(self):
        return closing(sqlite3.connect(self.database["NAME"], timeout=PATIENCE))


def kill(processes):
    """kill -9, and wait until they have ended."""
    _each(processes, psutil.Process.kill)
    wait_until(lambda: not any(map(_is_alive, processes)), "killed processes to end")


def _each(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)


def _children(server):
    return psutil.Process(server.process.pid).children()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
