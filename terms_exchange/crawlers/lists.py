"""Keeping the published address lists fresh, off the request path."""

import logging
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import Enum, auto
from time import time
from urllib.parse import urljoin

from django.db.models import Q

from ..discovery.download import DownloadError, Moved, download
from ..models import AddressList, Generation
from .networks import read_networks

REFRESH_AFTER = 24 * 3600
RETRY_AFTER = 300
# Addresses change hands, so an older list verifies nobody.
MAX_AGE = 30 * 24 * 3600
MAX_BYTES = 1024 * 1024
MAX_REDIRECTS = 3
FETCH_SECONDS = 10
# Enough for every shipped list in one round, so that a refresh ends before a server times it out.
FETCHES_AT_ONCE = 20

logger = logging.getLogger(__name__)


class State(Enum):
    UNREAD = auto()
    CURRENT = auto()
    # The last fetch failed, and the networks from before it still count.
    FAILING = auto()
    UNREADABLE = auto()
    EXPIRED = auto()


def state_of(row: AddressList | None, now: float) -> State:
    if row is None or not (row.fetched_at or row.error):
        return State.UNREAD
    if now - row.fetched_at < MAX_AGE:
        return State.FAILING if row.error else State.CURRENT
    return State.UNREADABLE if row.error else State.EXPIRED


def fetch(url: str) -> list[str] | str:
    """Return the networks at `url`, or why they could not be read."""
    try:
        for _ in range(MAX_REDIRECTS + 1):
            try:
                answer = download(
                    url, accept="application/json", max_bytes=MAX_BYTES, seconds=FETCH_SECONDS
                )
            except Moved as moved:
                url = urljoin(url, moved.location)
            else:
                return read_networks(answer.body)
    except (DownloadError, ValueError) as error:
        return str(error)[:200]
    return "it redirects too often"


def store(url: str, result: list[str] | str, now: float) -> None:
    """Keep what `fetch` returned. A failure leaves the old networks in force."""
    if isinstance(result, str):
        logger.warning("Could not read the crawler addresses at %s: %s", url, result)
        fields: dict[str, object] = {"error": result}
    else:
        fields = {"networks": result, "fetched_at": now, "error": ""}
    with Generation.locked():
        AddressList.objects.update_or_create(fields | {"checked_at": now}, url=url)
        Generation.advance()


def refresh_now(urls: Iterable[str]) -> dict[str, list[str] | str]:
    """Fetch and store these lists, due or not, and return what `fetch` gave for each."""
    distinct = sorted(set(urls) - {""})
    with ThreadPoolExecutor(FETCHES_AT_ONCE) as pool:
        results = dict(zip(distinct, pool.map(fetch, distinct), strict=True))
    for url, result in results.items():
        store(url, result, time())
    return results


class ListRefresher:
    """Fetches a list only once its crawler has called, so an idle site sends nothing out."""

    def __init__(self) -> None:
        self._wanted: set[str] = set()
        self._fetches: dict[str, Future[list[str] | str]] = {}
        self._pool = ThreadPoolExecutor(2, thread_name_prefix="terms-exchange-lists")

    def want(self, url: str) -> None:
        self._wanted.add(url)

    def tick(self, now: float) -> None:
        for url in [url for url, fetching in self._fetches.items() if fetching.done()]:
            store(url, self._fetches.pop(url).result(), now)
        while self._wanted:
            url = self._wanted.pop()
            if url not in self._fetches and _take_turn(url, now):
                self._fetches[url] = self._pool.submit(fetch, url)


def _take_turn(url: str, now: float) -> bool:
    """Of all the workers that want a list, let one fetch it."""
    AddressList.objects.bulk_create([AddressList(url=url)], ignore_conflicts=True)
    may_retry = _not_recent("checked_at", RETRY_AFTER, now)
    is_stale = _not_recent("fetched_at", REFRESH_AFTER, now)
    return bool(AddressList.objects.filter(may_retry, is_stale, url=url).update(checked_at=now))


def _not_recent(field: str, seconds: int, now: float) -> Q:
    # A time that far ahead was stored before the clock was set back.
    return Q(**{f"{field}__lte": now - seconds}) | Q(**{f"{field}__gte": now + seconds})
