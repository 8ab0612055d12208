"""How an optional app puts a warning at the top of the dashboard."""

from typing import NamedTuple

from django.dispatch import Signal

# Sent with `request` as the dashboard is drawn. Each receiver returns a `Notice`, or None.
dashboard_notices = Signal()


class Notice(NamedTuple):
    headline: str
    advice: str = ""
    # Where to deal with it. Empty if this user could not open that page.
    url: str = ""
    link_text: str = ""
