"""A live site on PostgreSQL that sells pages to wallets."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from terms_exchange.protocol.money import Price
from tests.settings import MIDDLEWARE
from tests.support.bot import send
from tests.support.servers import PATIENCE, Site, wait_until

from ..conftest import TERMS

ARGUMENTS = {"gunicorn": ["--preload"], "uvicorn": [f"--timeout-worker-healthcheck={PATIENCE}"]}


class Shop(Site):
    # Workers take seconds to leave in good order, and nothing of theirs is kept.
    stop_signal = signal.SIGKILL

    def __init__(self, server, workers, postgresql, facilitator, **options):
        settings = {
            "ROOT_URLCONF": f"{__package__}.urls",
            "MIDDLEWARE": [
                f"{__package__}.middleware.Outermost",
                *MIDDLEWARE,
                f"{__package__}.middleware.Innermost",
            ],
            "TERMS_EXCHANGE": {"WALLETS": facilitator.settings | {"TIMEOUT": 30}},
        }
        super().__init__(
            server,
            workers=workers,
            arguments=ARGUMENTS[server],
            settings=settings,
            database=postgresql.new_database(),
            terms=TERMS,
            **options,
        )

    def ask(self, path):
        """Return the headers of the page's 402."""
        reply = send(self, path)
        assert reply.outcome == "payment-required"
        return reply.headers

    def begin(self, path, headers):
        """Send a request from another thread, and return the future of its reply."""
        thread = ThreadPoolExecutor(1)
        reply = thread.submit(send, self, path, headers)
        thread.shutdown(wait=False)
        return reply

    def retry(self, path, headers):
        """Send a payment until the site no longer says that it is pending."""

        def answered():
            reply = send(self, path, headers)
            return reply.outcome != "payment-pending" and reply

        return wait_until(answered, "the payment's outcome")

    def views(self, path):
        file = self.folder / "views"
        return file.read_text().split().count(path) if file.exists() else 0

    def payments(self, wallet):
        return self._books(wallet)["payments"]

    def states(self, wallet):
        return [payment["state"] for payment in self.payments(wallet)]

    def wait_for_state(self, wallet, state):
        wait_until(lambda: self.states(wallet) == [state], f"the payment to be {state}")

    def receipts(self, wallet):
        return self._books(wallet)["receipts"]

    def switch_on(self, name):
        (self.folder / f"switch {name}").touch()

    def switch_off(self):
        for switch in self.folder.glob("switch *"):
            switch.unlink()

    def kill_paying_worker(self):
        """Kill the worker that was last sent a payment."""
        os.kill(int((self.folder / "paying").read_text()), signal.SIGKILL)

    def let_leases_lapse(self):
        assert send(self, "/lapse").status == 200

    def _books(self, wallet):
        return json.loads(send(self, f"/books/{wallet.address}").body)


def new_page(view="story"):
    """Return a priced path whose views have not been counted yet."""
    return f"/paid/{uuid4().hex}/{view}"


def micros_of(claims):
    return Price.from_json(claims["price"]).micros
