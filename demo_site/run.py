"""Starts the demo site on loopback, and walks a crawler through it."""

import os
import signal
import sys
from argparse import ArgumentParser
from contextlib import suppress
from threading import Thread

import django
from django.core.servers.basehttp import (
    ThreadedWSGIServer,
    WSGIRequestHandler,
    get_internal_wsgi_application,
)
from mpp.methods.evm import BASE_SEPOLIA_USDC

from .crawler import Stranger
from .facilitator import SimulatedFacilitator
from .seed import USERNAME, seed_site, seed_staff, seed_stranger
from .traffic import send_traffic
from .walk import STEPS, walk

HOST = "127.0.0.1"
PORT = 8000
# What any wallet may spend, in millionths of USDC.
PLAY_MONEY = 100_000_000


class _Handler(WSGIRequestHandler):
    # Or each answer on a reused connection waits 40 ms between its headers and its body.
    disable_nagle_algorithm = True


def main() -> int:
    parser = ArgumentParser(prog="python -m demo_site.run", description=__doc__)
    parser.add_argument("--once", action="store_true", help="exit after the walk")
    once = parser.parse_args().once
    with SimulatedFacilitator(BASE_SEPOLIA_USDC.network, overdraft=PLAY_MONEY) as facilitator:
        os.environ["DEMO_FACILITATOR"] = facilitator.url
        return _run(facilitator, once=once)


def _run(facilitator: SimulatedFacilitator, *, once: bool) -> int:
    os.environ["DJANGO_SETTINGS_MODULE"] = "demo_site.settings"
    django.setup()
    print("Setting up the database, the terms and a staff user.", flush=True)
    seed_site()
    password, stranger = seed_staff(), seed_stranger()

    with _listen() as server:
        server.set_app(get_internal_wsgi_application())
        serving = Thread(target=server.serve_forever, daemon=True)
        serving.start()
        site = f"http://{HOST}:{server.server_port}"
        failures = walk(Stranger(site, stranger, facilitator))
        print(f"\n{len(STEPS) - failures} of {len(STEPS)} steps went as expected.\n")
        print("Sending more crawlers and readers, for the dashboard.", flush=True)
        statuses = sorted(send_traffic(site).items())
        print(f"Answers: {', '.join(f'{times} with {status}' for status, times in statuses)}.\n")
        print(f"Dashboard: {site}/admin/terms_exchange/dashboard/?days=1")
        print(f"Site:    {site}/\nAdmin:   {site}/admin/")
        print(f"Buyers:  {site}/terms/licensing/ (payments are simulated)")
        print(f"Sign in: {USERNAME} / {password}")
        if not once:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                print("\nServing until Ctrl-C.", flush=True)
                serving.join()
        server.shutdown()
    return 1 if failures else 0


def _listen() -> ThreadedWSGIServer:
    try:
        return ThreadedWSGIServer((HOST, PORT), _Handler)
    except OSError:
        return ThreadedWSGIServer((HOST, 0), _Handler)


if __name__ == "__main__":
    sys.exit(main())
