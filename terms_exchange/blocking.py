"""Keeping the event loop free, in code that is written once for WSGI and ASGI.

Most steps of a request only compute, and now and then need I/O. Under ASGI such a step is first
tried on the event loop. If it reaches `before_blocking`, it is stopped and run again in a thread.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.core.exceptions import SynchronousOnlyOperation

_Result = TypeVar("_Result")

_on_event_loop = ContextVar("terms_exchange_on_event_loop", default=False)


def before_blocking() -> None:
    """Call this ahead of any wait, and ahead of any effect that must not happen twice."""
    if _on_event_loop.get():
        raise SynchronousOnlyOperation("This step must run in a thread.")


async def without_blocking(step: Callable[..., _Result], *arguments: Any) -> _Result:
    token = _on_event_loop.set(True)
    try:
        return step(*arguments)
    except SynchronousOnlyOperation:
        # Django's ORM raises this too.
        pass
    finally:
        _on_event_loop.reset(token)
    return await sync_to_async(step)(*arguments)
