"""One page under four WSGI applications: Django and Flask, each bare and with its payments."""

from time import perf_counter
from typing import NamedTuple

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.test import override_settings
from flask import Flask
from werkzeug.datastructures import Headers
from werkzeug.test import create_environ
from x402 import x402ResourceServerSync
from x402.http import FacilitatorConfig, HTTPFacilitatorClientSync
from x402.http.middleware.flask import payment_middleware
from x402.mechanisms.evm.exact import register_exact_evm_server

from tests.support.servers import HOST, PATIENCE

from ..gate.cases import PRICE, SITE
from ..gate.handlers import GATE, MIDDLEWARE, PASSTHROUGH
from ..gate.urls import PAGE

DJANGO, OURS, FLASK, THEIRS = "Django", "ours", "Flask", "x402"
BARE = {OURS: DJANGO, THEIRS: FLASK}


class Answer(NamedTuple):
    seconds: float
    status: int
    headers: Headers
    body: bytes


def applications():
    return {
        DJANGO: _django(PASSTHROUGH),
        OURS: _django(GATE),
        FLASK: _flask(),
        THEIRS: _with_x402(_flask(), settings.TERMS_EXCHANGE["WALLETS"]),
    }


def _django(name):
    with override_settings(MIDDLEWARE=MIDDLEWARE[name]):
        return WSGIHandler()


def _flask():
    app = Flask(__name__)
    app.add_url_rule("/<path:path>", "page", lambda path: PAGE)
    return app


def _with_x402(app, wallets):
    config = FacilitatorConfig(url=wallets["FACILITATOR"], timeout=PATIENCE)
    server = x402ResourceServerSync(HTTPFacilitatorClientSync(config))
    register_exact_evm_server(server, wallets["NETWORK"])
    accepts = {
        "scheme": "exact",
        "network": wallets["NETWORK"],
        "payTo": wallets["PAY_TO"],
        "price": f"${PRICE.amount}",
    }
    payment_middleware(app, {"GET /premium/*": {"accepts": accepts}}, server)
    return app


def send(application, requests):
    """Return an `Answer` for each path and its headers. The requests are all built first."""
    environs = [
        create_environ(path, SITE, headers=headers, environ_base={"REMOTE_ADDR": HOST})
        for path, headers in requests
    ]
    return [_call(application, environ) for environ in environs]


def _call(application, environ):
    head, chunks = [], []

    def start_response(status, headers, exc_info=None):
        head[:] = status, headers
        return chunks.append

    start = perf_counter()
    response = application(environ, start_response)
    chunks += response
    if hasattr(response, "close"):
        response.close()
    seconds = perf_counter() - start
    return Answer(seconds, int(head[0].split()[0]), Headers(head[1]), b"".join(chunks))
