"""Crash and flood a site on loopback. Exits 1 if it breaks a promise of docs/operations.md."""

import sys
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from time import monotonic

import django
from django.conf import settings

from .books import check_books
from .clients import Clients
from .cluster import THREADS, WORKERS, PostgreSQLCluster, SQLiteCluster
from .postgresql_crashes import PostgreSQLCrashes
from .report import Report
from .sqlite_crashes import SQLiteCrashes


def main():
    parser = ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--short", action="store_true", help="brief outages and floods")
    parser.add_argument("--rounds", type=int, default=1, help="how often to repeat the crashes")
    options = parser.parse_args()

    # The floods take their limits from modules that import the models.
    settings.configure(INSTALLED_APPS=["terms_exchange"])
    django.setup()
    from .floods import Floods  # noqa: PLC0415

    # The short form shares its machine with other tests, so it shows speeds and judges none.
    started, report = monotonic(), Report(judges_speed=not options.short)
    print(f"{WORKERS} gunicorn workers of {THREADS} threads, and {WORKERS} uvicorn workers")
    with ExitStack() as postgresql_servers, ExitStack() as sqlite_servers:
        with ThreadPoolExecutor() as pool:
            postgresql = pool.submit(PostgreSQLCluster, postgresql_servers, patient=options.short)
            sqlite = pool.submit(SQLiteCluster, sqlite_servers, patient=options.short)
        with _audited(postgresql.result(), report) as (cluster, clients):
            PostgreSQLCrashes(cluster, clients, report, short=options.short).run(options.rounds)
            Floods(cluster, clients, report, seconds=1 if options.short else 12).run()
        with _audited(sqlite.result(), report) as (cluster, clients):
            SQLiteCrashes(cluster, clients, report, short=options.short).run(options.rounds)
    print(f"\nIt took {monotonic() - started:.0f} s")
    print(f"Breaches: {len(report.breaches)}", *report.breaches, sep="\n  ")
    return bool(report.breaches)


@contextmanager
def _audited(cluster, report):
    """Give a cluster its clients, and check its books when the block ends."""
    report.begin_part(cluster.title)
    clients = Clients(cluster)
    yield cluster, clients
    check_books(cluster, clients.answers, report)


if __name__ == "__main__":
    sys.exit(main())
