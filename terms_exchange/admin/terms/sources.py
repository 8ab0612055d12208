"""The page that a generated path comes from. The app that generated it knows, and the core asks."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.dispatch import Signal
from django.http import HttpRequest

from ...models import Origin

# Sent with the arguments of `pages_behind`. A receiver returns its part of the result.
pages_wanted = Signal()


class PageLink(NamedTuple):
    title: str
    # The form for the page's terms, or "" if this user may not open it.
    url: str


def pages_behind(
    request: HttpRequest, origin: Origin, paths: Collection[str]
) -> dict[str, PageLink]:
    """Return the page for each of `paths`, which are generated ones as `PathRule.path` has them.

    A path whose page is gone is left out. Links lead to the admin site of `request.current_app`.
    A call reads the whole page tree, so make one for all the rows that are shown:

        pages = pages_behind(request, origin, [row.path for row in rows if row.source])
        link = pages.get(row.path)
    """
    if not paths:
        return {}
    answers: Any = pages_wanted.send(Origin, request=request, origin=origin, paths=paths)
    return {path: link for _receiver, links in answers for path, link in links.items()}
