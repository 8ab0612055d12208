"""Each use of a private name of Django or another library, with its reason.

tests/test_compat.py tries each, and the django CMS tests try that of django CMS.
"""

import sys
from collections.abc import Callable, KeysView, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

from django.core.handlers.base import BaseHandler
from django.db import Error, models, router
from django.http import HttpRequest, HttpResponseBase
from django.http.response import ResponseHeaders
from django.utils.functional import SimpleLazyObject

_Model = TypeVar("_Model", bound=models.Model)
_Result = TypeVar("_Result")


def is_under_test() -> bool:
    """Tell whether Django's test environment is set up. No public name says so."""
    state = getattr(sys.modules.get("django.test.utils"), "_TestState", None)
    return hasattr(state, "saved_data")


def close_with(response: HttpResponseBase, other: HttpResponseBase) -> None:
    """Have `response` close the files of `other`, whose own `close()` would end the request."""
    response._resource_closers += other._resource_closers  # type: ignore[attr-defined]


def skip_request_log(response: HttpResponseBase) -> None:
    """Django would otherwise mail the admins for each 503 that a stranger provokes."""
    response._has_been_logged = True  # type: ignore[attr-defined]


def skip_page_cache(request: HttpRequest) -> None:
    """Keep `cache_page` and `UpdateCacheMiddleware` from storing the response.

    The public way is a `private` header, which would also change how browsers and CDNs treat it.
    """
    request._cache_update_cache = False  # type: ignore[attr-defined]


class _NeverCached:
    _cache_update_cache = property(lambda self: False, lambda self, value: None)


@cache
def _never_cached(request_class: type) -> type[HttpRequest]:
    return type(request_class.__name__, (request_class, _NeverCached), {})


def skip_page_cache_for_good(request: HttpRequest) -> None:
    """As `skip_page_cache`, where a `cache_page` further in would set the flag again on a miss."""
    if not isinstance(request, _NeverCached):
        request.__class__ = _never_cached(request.__class__)  # type: ignore[arg-type]


def handler_without(middleware: type) -> BaseHandler:
    """Return a handler with the site's middleware but for one. Django reads only the setting."""

    class Handler(BaseHandler):
        # Called with the chain so far, each time that a middleware has been put around it.
        def adapt_method_mode(self, is_async: bool, method: Any, *args: Any, **kwargs: Any) -> Any:
            if isinstance(outermost := getattr(method, "__wrapped__", None), middleware):
                method = outermost.get_response  # type: ignore[attr-defined]
            return super().adapt_method_mode(is_async, method, *args, **kwargs)

    handler = Handler()
    handler.load_middleware()
    return handler


def delete_rows(rows: models.QuerySet[Any]) -> int:
    """Delete in one statement. `delete()` loads each row once any site-wide receiver listens."""
    return int(models.QuerySet._raw_delete(rows, router.db_for_write(rows.model)))


class ReadsWhereItWrites(models.QuerySet[_Model]):
    """Reads where it writes: a replica's lag could undo a revocation or fork the log.

    `using()` in a manager is the public way, but Django's relations and admin go round it.
    """

    _db: str | None
    _hints: dict[str, models.Model]

    @property
    def db(self) -> str:
        return self._db or router.db_for_write(self.model, **self._hints)


class GuardedQuerySet(ReadsWhereItWrites[_Model]):
    """Calls `refuse` for what `Model.save_base()` and cascades do, which have no public hook."""

    def refuse(self) -> Any:
        raise NotImplementedError

    def _update(self, *args: Any, **kwargs: Any) -> Any:
        return self.refuse() if self.exists() else 0

    def _raw_delete(self, using: str | None) -> Any:
        return self.refuse()


def django_request(request: Any) -> HttpRequest:
    """Return the request that REST framework wrapped. Its docs name this attribute."""
    wrapped: HttpRequest = request._request
    return wrapped


def primary_redis_url(cache: Any) -> str:
    """Return the first of a django-redis alias's servers, as it has parsed them."""
    return str(cache.client._server[0])


def rendered_for(response: Any) -> HttpRequest:
    """Return a `TemplateResponse`'s request, which a post-render callback is not given."""
    request: HttpRequest = response._request
    return request


def filter_cms_page(request: Any, look_up: Callable[[], Any], change: Callable[[Any], Any]) -> None:
    """Pass the page that django CMS finds for a request through `change`. It has no hook for that.

    It keeps the page on the request, and skips the look-up for a page that is in its cache.
    """

    def changed() -> Any:
        del request._current_page_cache
        page = request._current_page_cache = look_up()
        return change(page)

    if hasattr(request, "_current_page_cache"):
        change(request._current_page_cache)
    else:
        request._current_page_cache = SimpleLazyObject(changed)


def share_between_threads(connection: Any) -> None:
    """Let any thread use a connection, as Django's live test server does. No setting allows it."""
    connection.inc_thread_sharing()


def add_headers(response: HttpResponseBase, checked: ResponseHeaders) -> None:
    """Set headers that Django has checked before. Checking them again takes 10% of a refusal."""
    response.headers._store.update(checked._store)


def response_header_names(response: HttpResponseBase) -> KeysView[str]:
    """Return them in lower case. Asking for each in the public way takes 4% of a receipt."""
    return response.headers._store.keys()


def execute(connection: Any, statement: str, parameters: Sequence[Any] = ()) -> Any:
    """Run a statement, and return its cursor."""
    direct = getattr(connection, "_terms_exchange_execute", None)
    if direct is None or connection.needs_rollback:
        cursor = connection.cursor()
        cursor.execute(statement, parameters)
        return cursor
    try:
        return direct(statement, parameters)
    except Exception:
        with connection.wrap_database_errors:
            raise


def skip_cursor_wrappers(connection: Any) -> None:
    """Have `execute` go straight to the driver. The wrappers take 12% of a receipt.

    It is only for a connection of the app's own, which is open and never reconnects.
    """
    if connection.execute_wrappers:
        return
    if connection.vendor == "sqlite":
        driver = connection.connection

        def direct(statement: str, parameters: Sequence[Any]) -> Any:
            return driver.execute(_with_question_marks(statement), parameters)

    else:
        cursor = connection.create_cursor()

        def direct(statement: str, parameters: Sequence[Any]) -> Any:
            cursor.execute(statement, parameters)
            return cursor

    connection._terms_exchange_execute = direct


@lru_cache(maxsize=256)
def _with_question_marks(statement: str) -> str:
    return statement.replace("%s", "?")


def atomically(connection: Any, begin: str, work: Callable[..., _Result], *args: Any) -> _Result:
    """Call `work` in a transaction. Django's `atomic` would take 10% of a receipt.

    It is only for a connection of the app's own. Django is told that it is in an atomic block, so
    that one within `work` makes a savepoint, and `on_commit` waits. If `work` swallows an error
    that has spoilt the transaction, this raises, where `atomic` would roll back in silence.
    """
    execute(connection, begin)
    connection.in_atomic_block, connection.autocommit = True, False
    try:
        result = work(*args)
        execute(connection, "COMMIT")
    except BaseException:
        connection.in_atomic_block, connection.autocommit = False, True
        connection.needs_rollback, connection.run_on_commit = False, []
        try:
            execute(connection, "ROLLBACK")
        except Error:
            connection.close()
        raise
    connection.in_atomic_block, connection.autocommit = False, True
    if connection.run_on_commit:
        connection.run_and_clear_commit_hooks()
    return result
