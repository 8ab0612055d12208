"""Crash and flood a site on loopback. Exits 1 if it breaks a promise of docs/operations.md."""

import sys
from argparse import ArgumentParser
from time import monotonic

import django
from django.conf import settings

from .books import check_books
from .clients import Clients
from .cluster import GROUPS, THREADS, WORKERS, running_cluster
from .crashes import Crashes
from .report import Report


def main():
    parser = ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--short", action="store_true", help="brief outages and floods")
    parser.add_argument("--rounds", type=int, default=1, help="how often to repeat the crashes")
    options = parser.parse_args()
    # The short form shares its machine with other tests, so it shows speeds and judges none.
    outage_seconds, flood_seconds, redis_timeout = (1, 4, 2) if options.short else (5, 25, 0.5)

    # The floods take their limits from modules that import the models.
    settings.configure(INSTALLED_APPS=["terms_exchange"])
    django.setup()
    from .floods import Floods  # noqa: PLC0415

    started, report = monotonic(), Report(judges_speed=not options.short)
    print(f"{GROUPS} gunicorn groups of {WORKERS} workers of {THREADS} threads, PostgreSQL, Redis")
    with running_cluster(redis_timeout) as cluster:
        clients = Clients(cluster)
        Crashes(cluster, clients, report, outage_seconds).run(options.rounds)
        Floods(cluster, clients, report, flood_seconds).run()
        check_books(cluster, clients.answers, report)
    print(f"\n{len(clients.answers):,} requests in {monotonic() - started:.0f} s")
    print(f"Breaches: {len(report.breaches)}", *report.breaches, sep="\n  ")
    return bool(report.breaches)


if __name__ == "__main__":
    sys.exit(main())
