"""A live site whose log holds the benchmarks' traffic."""

import json
import sys
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from tests.support.servers import PostgreSQL, Site, run

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


@contextmanager
def loaded_site(traffic, database, **options):
    """Yield a `Site` with `traffic` sealed into a new database. `site.sealing` is its cost."""
    with ExitStack() as stack:
        if database == "postgresql":
            entry = stack.enter_context(PostgreSQL()).new_database()
        else:
            entry = {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": f"{stack.enter_context(TemporaryDirectory())}/db.sqlite3",
                "OPTIONS": {
                    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
                    "transaction_mode": "IMMEDIATE",
                },
            }
        settings = options.pop("settings", {})
        own = {"SIGNING_KEY_FILE": str(traffic.prepare().key_file)}
        settings = settings | {"TERMS_EXCHANGE": settings.get("TERMS_EXCHANGE", {}) | own}

        def load(site):
            site.sealing = call(site, "benchmarks.in_site.load", traffic.size)

        database = entry | {"CONN_MAX_AGE": None}
        yield stack.enter_context(Site(database=database, settings=settings, setup=load, **options))


def call(site, function, *arguments):
    """Call a function, by its dotted path, in a new process of the site's. All values are JSON."""
    command = [sys.executable, "-m", "benchmarks.call", function]
    return json.loads(run(*command, input=json.dumps(arguments), **site.process_options))
