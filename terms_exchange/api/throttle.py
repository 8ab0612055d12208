"""The limit on the endpoints that anyone may call."""

from time import time

from django.http import HttpRequest

from ..gate.peers import address_bucket
from ..gate.strangers import MINUTE
from ..protocol.refusals import Code, Refusal
from ..runtime import worker as workers
from ..stores.meter import seconds_left

REQUESTS_A_MINUTE = 60


def throttle(request: HttpRequest) -> None:
    now = time()
    name = f"api {address_bucket(request)}"
    count = workers.current().meter.add(name, 1, period=MINUTE, now=now)
    if count > REQUESTS_A_MINUTE:
        raise Refusal(
            Code.RATE_LIMITED,
            f"Send at most {REQUESTS_A_MINUTE} requests a minute.",
            retry_after=seconds_left(MINUTE, now),
        )
