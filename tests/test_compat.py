"""Each private name that the app leans on still does what it did."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from io import BytesIO
from types import SimpleNamespace

import pytest
from django.db import IntegrityError, connections, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models.signals import post_delete
from django.http import FileResponse, HttpResponse
from django.http.response import ResponseHeaders
from django.middleware.clickjacking import XFrameOptionsMiddleware
from django.template.response import TemplateResponse
from django.utils.log import log_response
from django.views.decorators.cache import cache_page
from django_redis.cache import RedisCache
from rest_framework.request import Request

from terms_exchange import compat
from terms_exchange.models import Counter, Revision, sql
from terms_exchange.models.base import AppendOnlyError
from terms_exchange.runtime.connections import OwnConnection


def test_the_test_environment_is_noticed(monkeypatch):
    assert compat.is_under_test()
    monkeypatch.delattr("django.test.utils._TestState.saved_data")
    assert not compat.is_under_test()


def test_a_replacement_closes_the_files_of_what_it_replaced(db):
    file, replacement = BytesIO(b"A story"), HttpResponse()
    compat.close_with(replacement, FileResponse(file))
    for close in replacement._resource_closers:
        close()
    assert file.closed


def test_a_response_can_be_kept_out_of_the_request_log(caplog):
    logged, skipped = HttpResponse(status=503), HttpResponse(status=503)
    compat.skip_request_log(skipped)
    log_response("skipped", response=skipped)
    log_response("logged", response=logged)
    assert caplog.messages == ["logged"]


@pytest.mark.parametrize(
    ("inside", "before", "runs"),
    [(id, id, 1), (compat.skip_page_cache, id, 2), (id, compat.skip_page_cache_for_good, 2)],
)
def test_a_page_can_be_kept_out_of_the_cache(rf, inside, before, runs):
    seen = []
    view = cache_page(60)(lambda request: seen.append(inside(request)) or HttpResponse())
    for _ in range(2):
        before(request := rf.get("/"))
        view(request)
    assert len(seen) == runs


def test_rows_are_deleted_in_one_statement_whoever_listens(db, django_assert_num_queries):
    def listen(**kwargs):
        raise AssertionError

    Counter.objects.create(id=1, count=1, keep_until=0)
    post_delete.connect(listen)
    try:
        with django_assert_num_queries(1):
            assert compat.delete_rows(Counter.objects.all()) == 1
    finally:
        post_delete.disconnect(listen)


def test_a_queryset_reads_where_it_writes(settings):
    router = SimpleNamespace(db_for_read=lambda *_, **__: "replica")
    settings.DATABASE_ROUTERS = [router]
    assert (Counter.objects.all().db, Counter.objects.using("other").db) == ("default", "other")


def test_saving_cannot_go_round_the_guard(terms):
    with pytest.raises(AppendOnlyError):
        Revision.objects.get().save_base()


def test_requests_are_found_in_what_wraps_them(rf):
    request = rf.get("/")
    assert compat.django_request(Request(request)) is request
    assert compat.rendered_for(TemplateResponse(request, "any.html")) is request


def test_the_first_redis_is_the_primary():
    cache = RedisCache("redis://127.0.0.1:1/0,redis://127.0.0.1:2/0", {})
    assert compat.primary_redis_url(cache) == "redis://127.0.0.1:1/0"


def test_another_thread_may_use_a_shared_connection(db):
    with closing(connections.create_connection("default")) as shared, ThreadPoolExecutor() as pool:
        compat.share_between_threads(shared)
        assert pool.submit(shared.cursor).result()


def test_checked_headers_replace_those_of_a_response():
    response = HttpResponse(headers={"vary": "Cookie"})
    compat.add_headers(response, ResponseHeaders({"Vary": "Accept"}))
    assert dict(response.items()) == {"Vary": "Accept", "Content-Type": response["Content-Type"]}


def test_the_names_of_headers_are_in_lower_case():
    assert set(compat.response_header_names(HttpResponse(headers={"X-A": "b"}))) == {
        "x-a",
        "content-type",
    }


@pytest.fixture
def own(transactional_db):
    """One of the app's own connections, in the place of this thread's."""
    with closing(OwnConnection(60)) as own:
        callers, connections["default"] = connections["default"], own.open()
        yield connections["default"]
        connections["default"] = callers


def count(key):
    sql.insert(Counter, ("id", "count", "keep_until"), [(key, 1, 1)])


def counted():
    return [*Counter.objects.order_by("pk").values_list("pk", flat=True)]


def test_a_connection_that_skips_the_wrappers_keeps_transactions_and_errors(own, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CursorWrapper, "execute", None)
        with pytest.raises(IntegrityError):
            compat.atomically(own, "BEGIN", lambda: (count(1), count(1)))
        compat.atomically(own, "BEGIN", count, 2)
    assert (counted(), own.in_atomic_block, own.get_autocommit()) == ([2], False, True)


def test_djangos_own_atomic_block_covers_statements_that_skip_the_wrappers(own):
    with pytest.raises(IntegrityError):
        Counter.atomic()(lambda: (count(1), count(1)))()
    with Counter.atomic():
        count(2)
    assert counted() == [2]


def test_django_takes_our_transaction_for_an_atomic_block(own):
    called = []

    def work():
        count(1)
        with suppress(IntegrityError), transaction.atomic():
            count(2)
            transaction.on_commit(lambda: called.append("undone"))
            count(2)
        transaction.on_commit(lambda: called.append(own.in_atomic_block))
        return Counter.objects.select_for_update().get().pk, [*called]

    assert compat.atomically(own, "BEGIN", work) == (1, [])
    assert (counted(), called) == ([1], [False])


@pytest.mark.parametrize("afterwards", [lambda: None, lambda: count(3)])
def test_an_error_that_was_swallowed_still_fails_the_transaction(own, afterwards):
    def work():
        count(1)
        transaction.on_commit(pytest.fail)
        with suppress(IntegrityError):
            Counter.objects.create(id=1, count=1, keep_until=1)
        afterwards()

    with pytest.raises(transaction.TransactionManagementError):
        compat.atomically(own, "BEGIN", work)
    compat.atomically(own, "BEGIN", count, 2)
    assert counted() == [2]


@pytest.mark.parametrize("place", [0, 1])
def test_a_handler_can_leave_one_middleware_out(settings, rf, place):
    middleware = ["django.middleware.clickjacking.XFrameOptionsMiddleware"]
    middleware.insert(place, "django.middleware.http.ConditionalGetMiddleware")
    settings.MIDDLEWARE = middleware
    response = compat.handler_without(XFrameOptionsMiddleware).get_response(rf.get("/news/a"))
    assert ("ETag" in response, "X-Frame-Options" in response) == (True, False)
