from urllib.parse import urlsplit

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncClient, Client

from terms_exchange.runtime.database import Database


class Handler:
    """Sends requests through Django's WSGI or ASGI handler."""

    def __init__(self, client):
        self.client = client

    def __call__(self, path, headers=None, method="GET", **extra):
        if isinstance(self.client, Client):
            return self.client.generic(method, path, headers=headers, RAW_URI=path, **extra)
        return async_to_sync(self._send_async)(method, path, dict(headers or {}), extra)

    async def _send_async(self, method, path, headers, extra):
        client = self.client
        # Built by hand, because the stock client sends no raw path and always adds its own Host.
        lines = {"Host": "testserver", **headers}.items()
        return await client.request(
            method=method,
            path=client._get_path(urlsplit("http://host" + path)).encode("latin-1").decode(),
            raw_path=path.partition("?")[0].encode(),
            query_string=path.partition("?")[2],
            headers=[(name.lower().encode(), value.encode("latin-1")) for name, value in lines],
            **extra,
        )


@pytest.fixture(params=[Client, AsyncClient], ids=["wsgi", "asgi"])
def send(request):
    return Handler(request.param(raise_request_exception=False))


@pytest.fixture
def ask(send, crawler):
    """Sign a request as `crawler` and send it."""

    def ask(path, purpose="search", use="reference", method="GET", **options):
        headers = crawler.headers(path, purpose=purpose, use=use, method=method, **options)
        return send(path, headers, method)

    return ask


@pytest.fixture
def buy(ask, crawler):
    """Ask for a page under /news/ for training, with a new voucher or the one given."""

    def buy(page, voucher=None, **options):
        voucher = voucher or crawler.voucher("0.002")
        return ask(f"/news/{page}", "train-ai", voucher=voucher, **options)

    return buy


@pytest.fixture
def flushes(monkeypatch):
    """For each of the gate's transactions, whether it asked to wait for the disk."""
    asked, commit = [], Database.commit

    def noting(*arguments, flush=True):
        asked.append(flush)
        return commit(*arguments, flush=flush)

    monkeypatch.setattr(Database, "commit", noting)
    return asked
