"""What the tests add to a live site. They talk to it through files in its folder."""

import os
import signal
from math import inf
from pathlib import Path
from unittest.mock import patch

from django.utils.deprecation import MiddlewareMixin

from terms_exchange.contrib.wallets import facilitator, follow_up, method, turns
from terms_exchange.gate import deliver
from tests.support.servers import PATIENCE

# How many times sooner an impatient site gives up on the facilitator.
IMPATIENCE = 100


class Outermost(MiddlewareMixin):
    """Like the other, it can run async. Otherwise the gate would not, even under ASGI."""

    def __init__(self, get_response):
        super().__init__(get_response)
        _instrument()

    def process_request(self, request):
        if method.Wallets.is_among(request.headers):
            Path("paying").write_text(str(os.getpid()))

    def process_response(self, request, response):
        response["Worker"] = os.getpid()
        return response


class Innermost(MiddlewareMixin):
    def process_request(self, request):
        if request.path.startswith("/paid/"):
            with Path("views").open("a") as views:
                print(request.path, file=views)
            _die_if_told("in the view")


def _instrument():
    # A busy machine must not look like a facilitator that hangs.
    patch.object(follow_up, "LISTEN_SECONDS", PATIENCE).start()
    patch.object(turns, "WAIT_SECONDS_A_MINUTE", inf).start()
    for endpoint in "verify", "settle":
        _set_patience(endpoint)
    _die_at("after the hold", method.Wallets, "verify")
    _die_at("after settling is committed", facilitator.Facilitator, "settle")
    _die_at("while it is pending", facilitator, "sleep")
    _die_at("before the receipt's commit", deliver, "record", after=True)


def _set_patience(endpoint):
    ask = getattr(facilitator.Facilitator, endpoint)

    def asking(self, payment, seconds):
        is_impatient = Path(f"switch impatient in {endpoint}").exists()
        return ask(self, payment, seconds / IMPATIENCE if is_impatient else PATIENCE)

    patch.object(facilitator.Facilitator, endpoint, asking).start()


def _die_at(step, owner, name, *, after=False):
    work = getattr(owner, name)

    def dying(*arguments):
        result = work(*arguments) if after else None
        _die_if_told(step)
        return result if after else work(*arguments)

    patch.object(owner, name, dying).start()


def _die_if_told(step):
    if (switch := Path(f"switch die {step}")).exists():
        switch.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
