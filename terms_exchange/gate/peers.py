"""The address of the client behind a request."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from ..conf import Network, config

# However many addresses call, a limit on each keeps no more counters than this.
BUCKETS = 4096


def client_address(request: HttpRequest) -> IPv4Address | IPv6Address | None:
    """Return the nearest hop that is not one of TRUSTED_PROXIES, or None if it is unreadable."""
    proxies = config().trusted_proxies
    peer = request.META.get("REMOTE_ADDR", "")
    address = _parse(peer)
    # A Unix socket has no peer address, and only a local proxy can reach one.
    if not proxies or (peer and not _is_in(address, proxies)):
        return address
    # Each proxy appends the address that it saw. What lies further left is the client's own word.
    for hop in reversed(request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")):
        if not _is_in(address := _parse(hop), proxies):
            return address
    return None


def address_bucket(request: HttpRequest) -> int:
    address = client_address(request)
    network = address.packed if address else b""
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64.
        network = network[:8]
    return _bucket(network, settings.SECRET_KEY)


@lru_cache(maxsize=1024)
def _bucket(network: bytes, secret: str) -> int:
    # Keyed, so that nobody can work out which address shares a bucket with another's.
    return (
        int.from_bytes(salted_hmac(__name__, network, secret, algorithm="sha256").digest())
        % BUCKETS
    )


def _is_in(address: IPv4Address | IPv6Address | None, networks: tuple[Network, ...]) -> bool:
    return address is not None and any(address in network for network in networks)


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
