"""What is known of one key directory, and how it is fetched and shared between workers."""

import re
from typing import NamedTuple, Self

from django.db.models import Q

from ..models import KeyDirectory
from ..protocol.botauth import DIRECTORY_MEDIA_TYPE
from ..protocol.encoding import json_object
from ..protocol.keys import KeySet, PublicKey
from .download import DownloadError, download

MAX_BYTES = 64 * 1024
MAX_KEYS = 32
FETCH_SECONDS = 3.0
MIN_AGE = 5 * 60
MAX_AGE = 24 * 3600
MAX_STALE = 7 * 24 * 3600
REFETCH_AFTER = 60
# A time further ahead than this is not another host's: the clock has been set back since.
MAX_AHEAD = 60

_ACCEPT = f"{DIRECTORY_MEDIA_TYPE}, application/jwk-set+json, application/json"
_MAX_AGE = re.compile(r"(?<![\w-])max-age=\"?([0-9]{1,12})", re.IGNORECASE)


class Listing(NamedTuple):
    keys: KeySet = KeySet()
    fetched_at: float = 0.0
    expires_at: float = 0.0
    checked_at: float = 0.0
    # Why the last fetch failed, if it did.
    error: str = ""

    def as_of(self, now: float) -> Self:
        """Make a listing from the future due for a fetch, and older than that fetch will be."""
        if self.checked_at <= now + MAX_AHEAD:
            return self
        due = now - REFETCH_AFTER
        return self._replace(fetched_at=min(self.fetched_at, due), expires_at=0.0, checked_at=due)

    def find(self, key_id: str | None, now: float) -> tuple[PublicKey, ...]:
        return self.keys.find_valid(key_id, now) if now - self.fetched_at <= MAX_STALE else ()

    def wants_fetch(self, key_id: str | None, now: float) -> bool:
        is_enough = now < self.expires_at and self.find(key_id, now)
        return not is_enough and now - self.checked_at >= REFETCH_AFTER


def fetch(url: str, previous: Listing, now: float) -> Listing:
    """A good fetch replaces the keys, removals included. A failed one keeps them."""
    try:
        answer = download(url, accept=_ACCEPT, max_bytes=MAX_BYTES, seconds=FETCH_SECONDS)
        keys = KeySet.from_json(json_object(answer.body), max_keys=MAX_KEYS)
    except (DownloadError, ValueError) as error:
        return previous._replace(checked_at=now, error=str(error)[:200])
    max_age = int(match[1]) if (match := _MAX_AGE.search(answer.cache_control)) else 0
    return Listing(keys, now, now + min(max(max_age, MIN_AGE), MAX_AGE), now)


def load(url: str, known: Listing) -> Listing | None:
    """Return the shared listing, if there is one. `known` saves reading the same keys again."""
    row = KeyDirectory.objects.filter(url=url).first()
    if row is None:
        return None
    keys = known.keys if row.fetched_at == known.fetched_at else KeySet.from_json(row.keys)
    return Listing(keys, row.fetched_at, row.expires_at, row.checked_at, row.error)


def store(url: str, listing: Listing, now: float | None = None) -> None:
    """Share a listing, unless another worker has shared a newer one.

    `now` may be left out for a listing that was fetched just now.
    """
    fields = listing._asdict() | {"keys": listing.keys.as_json()}
    older = Q(fetched_at__lte=listing.fetched_at, checked_at__lte=listing.checked_at)
    misdated = Q(checked_at__gt=(now or listing.checked_at) + MAX_AHEAD)
    if not KeyDirectory.objects.filter(older | misdated, url=url).update(**fields):
        KeyDirectory.objects.bulk_create([KeyDirectory(url=url, **fields)], ignore_conflicts=True)
