"""The limit on the endpoints that anyone may call."""

from ipaddress import IPv6Address
from time import time

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from ..gate.authorize import MINUTE
from ..gate.peers import client_address
from ..protocol.refusals import Code, Refusal
from ..runtime import worker as workers
from ..stores.meter import seconds_left

REQUESTS_A_MINUTE = 60
# However many addresses call, the meter and its store keep no more counters than this.
BUCKETS = 4096


def throttle(request: HttpRequest) -> None:
    now = time()
    count = workers.current().meter.add(f"api {_bucket(request)}", 1, period=MINUTE, now=now)
    if count > REQUESTS_A_MINUTE:
        raise Refusal(
            Code.RATE_LIMITED,
            f"Send at most {REQUESTS_A_MINUTE} requests a minute.",
            retry_after=seconds_left(MINUTE, now),
        )


def _bucket(request: HttpRequest) -> int:
    address = client_address(request)
    network = address.packed if address else b""
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64.
        network = network[:8]
    # Keyed, so that nobody can work out which address shares a bucket with another's.
    return int.from_bytes(salted_hmac(__name__, network, algorithm="sha256").digest()) % BUCKETS
