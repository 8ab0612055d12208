"""The two set-ups, and sites on them whose server runs only when it is asked to."""

import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

import psutil

from tests import settings as base
from tests.support.servers import PostgreSQL, Redis, Site

from ..sites import call

SETUPS = {"sqlite": "SQLite", "postgresql": "PostgreSQL with Redis"}
SERVERS = {"WSGI": "gunicorn", "ASGI": "uvicorn"}

# For the baseline's nonces: without Redis, the stock cache that workers share and that lasts.
_DATABASE_CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    "terms": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "stock_nonces",
        "OPTIONS": {"MAX_ENTRIES": 10**9},
    },
}
_APPLICATIONS = {
    "django.core.wsgi:get_wsgi_application()": "benchmarks.gate.handlers:wsgi()",
    "django.core.asgi:get_asgi_application": "benchmarks.gate.handlers:asgi",
}


@contextmanager
def demo_database(synchronous="FULL"):
    """Yield the entry for DATABASES of a new SQLite file, with the demo's options."""
    with TemporaryDirectory() as folder:
        yield {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": f"{folder}/db.sqlite3",
            "CONN_MAX_AGE": None,
            # demo_site.settings cannot be imported without making the demo's secrets.
            "OPTIONS": {
                "init_command": f"PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous}",
                "transaction_mode": "IMMEDIATE",
            },
        }


def _pin(processes, cores):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.cpu_affinity(cores)


class GateSite(Site):
    def start(self):
        """Not yet: a server's housekeeper would do the sealing for a process under measurement."""

    def command(self):
        return [_APPLICATIONS.get(part, part) for part in super().command()]

    @contextmanager
    def serving(self, interface):
        self.server = SERVERS[interface]
        try:
            super().start()
            yield
        finally:
            self.stop()


class Setups(ExitStack):
    """Starts PostgreSQL and Redis when a site first needs them."""

    def __init__(self, synchronous):
        super().__init__()
        self.synchronous = synchronous

    @cached_property
    def postgresql(self):
        return self.enter_context(PostgreSQL())

    @cached_property
    def redis(self):
        return self.enter_context(Redis())

    @contextmanager
    def following(self, site):
        """Seal in another process. It and PostgreSQL leave one core to the site and its readers."""
        this, server = psutil.Process(), psutil.Process(self.postgresql.process.pid)
        cores = this.cpu_affinity()
        command = [sys.executable, "-u", "-m", "django", "terms_log", "seal", "--follow"]
        with Popen(command, stdout=PIPE, **site.process_options) as sealer:
            try:
                assert sealer.stdout.readline(), "the sealer did not start"
                _pin(
                    [psutil.Process(sealer.pid), server, *server.children(recursive=True)],
                    cores[1:],
                )
                this.cpu_affinity(cores[:1])
                yield
            finally:
                sealer.terminate()
                _pin([this, server, *server.children(recursive=True)], cores)

    def site(self, setup, rules=10):
        """Return a `GateSite` with a new database."""
        if setup == "postgresql":
            database, settings = self.postgresql.new_database(), self.redis.settings()
        else:
            database = self.enter_context(demo_database(self.synchronous))
            settings = {"CACHES": _DATABASE_CACHES}
        settings |= {
            "ROOT_URLCONF": "benchmarks.gate.urls",
            "INSTALLED_APPS": [*base.INSTALLED_APPS, "benchmarks.gate.baseline"],
            "DEFAULT_AUTO_FIELD": "django.db.models.BigAutoField",
        }

        def prepare(site):
            call(site, "benchmarks.gate.timing.prepare", str(site.folder), rules)

        return GateSite(database=database, settings=settings, setup=prepare)
