"""Telling staff about something that may need a person."""

from . import worker


def notify(topic: str, about: str, subject: str, body: str) -> None:
    """Have staff mailed in the background, at most once a day for each `topic` and `about`.

    It does no I/O, so a request or an event loop may call it. `topic` is a short constant, such as
    "sign-up". The other three may hold a stranger's text. `outbox` states the limits.
    """
    worker.current().outbox.add(topic, about, subject, body)
