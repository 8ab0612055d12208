"""The feeds that carry the text of the pages that they link to."""

from contextlib import suppress
from functools import partial
from inspect import isclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.contrib.syndication.views import Feed
from django.http import HttpRequest
from django.utils.html import strip_tags

from .hosts import host_of
from .routes import path_info_of

# In characters. A shorter item is taken for a summary.
FULL_TEXT = 500


class _Request(HttpRequest):
    """Names a host of the site's own, which need not be in this machine's ALLOWED_HOSTS."""

    def __init__(self, host: str, path: str) -> None:
        super().__init__()
        self.method, self.path, self.path_info = "GET", path, path
        self.META = {"HTTP_HOST": host, "SERVER_PORT": "80"}

    def get_host(self) -> str:
        return str(self.META["HTTP_HOST"])


class Link(NamedTuple):
    host: str
    # Decoded, as in `path_info`.
    path: str


def feed_behind(view: Any) -> Any:
    """Return the `Feed` that a view is, or that its decorators hold, or else None."""
    waiting, seen = [view], set()
    while waiting:
        each = waiting.pop()
        if id(each) in seen or not callable(each) or isclass(each):
            continue
        if isinstance(each, Feed):
            return each
        seen.add(id(each))
        # `__wrapped__` is among the attributes, but not every decorator sets it.
        waiting += getattr(each, "__dict__", {}).values()
        if isinstance(each, partial):
            waiting += [each.func, *each.args]
        for cell in getattr(each, "__closure__", None) or ():
            # Raised by a variable that has no value yet.
            with suppress(ValueError):
                waiting.append(cell.cell_contents)
    return None


def full_text_links(feed: Any, host: str, path: str) -> set[Link]:
    """Build a feed that takes no parameters, and see whose text it has."""
    request = _Request(host, path)
    items = feed.get_feed(feed.get_object(request), request).items
    urls = (item["link"] for item in items if _is_full(item))
    return {Link(host_of(url), path_info_of(urlsplit(url).path)) for url in urls}


def _is_full(item: dict[str, Any]) -> bool:
    # Any field, since feeds put the body in content:encoded under names of their own.
    return any(isinstance(v, str) and len(strip_tags(v)) >= FULL_TEXT for v in item.values())
