"""Measure the CPU that each client adds to a page, beside the library that it is built on."""

from argparse import ArgumentParser
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time, time

import httpx
import mcp
import requests
from anyio.from_thread import start_blocking_portal
from mcp.server import MCPServer

from terms_exchange.client import Budget, Store
from terms_exchange.protocol.botauth import sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.intent import Intent
from terms_exchange.protocol.terms import Purpose, Use
from tests.client.drivers import ways
from tests.client.drivers.market import Buyer, open_sites

from .measure import machine, markdown_table

INTENT = {"Access-Intent": Intent(Purpose.SEARCH, Use.FULL).header()}
# The purpose, and whether there is a store.
CASES = {
    "Free": ("search", False),
    "Free, with a store": ("search", True),
    "Paid": ("train-ai", False),
    "Paid, with a store": ("train-ai", True),
}
TURN = 20

_random = Random(0)


@contextmanager
def plain_requests(buyer, headers):
    with requests.Session() as session:
        session.trust_env = False
        yield partial(session.get, headers=headers, timeout=60)


@contextmanager
def plain_httpx(buyer, headers):
    with httpx.Client(**ways.for_httpx(buyer)) as client:
        yield partial(client.get, headers=headers)


@contextmanager
def plain_async_httpx(buyer, headers):
    client = httpx.AsyncClient(**ways.for_httpx(buyer))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield partial(portal.call, partial(client.get, headers=headers))


@contextmanager
def plain_mcp(buyer, headers):
    """The least that a fetch tool can be."""
    server = MCPServer(log_level="WARNING")
    with plain_requests(buyer, headers) as get, start_blocking_portal() as portal:

        @server.tool()
        def fetch(url: str) -> str:
            return get(url).text

        with portal.wrap_async_context_manager(mcp.Client(server)) as client:
            yield lambda url: portal.call(client.call_tool, "fetch", {"url": url})


def drivers(reactor):
    @contextmanager
    def plain_scrapy(buyer, headers):
        with reactor.with_scrapy(buyer, settings={"DOWNLOADER_MIDDLEWARES": {}}) as get:
            yield partial(get, headers=headers)

    return {
        "requests": (plain_requests, ways.with_requests),
        "httpx": (plain_httpx, ways.with_httpx),
        "httpx-async": (plain_async_httpx, ways.with_async_httpx),
        "scrapy": (plain_scrapy, reactor.with_scrapy),
        "mcp": (plain_mcp, ways.with_mcp),
    }


def _signed(signer, url):
    message = Message.for_url("GET", url, INTENT)
    return INTENT | sign_request(message, signer.key, signer.url, now=time())


def measure(sites, plain, ours, pages, size):
    """Return a row of the table. Each case is what the client adds on top of the headers."""
    url = f"{sites[0]}/news/sized/{size}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        # The library alone, and then with the headers of the exchange, which are signed ahead.
        signer, signed, buyers = Buyer(sites), {}, {}
        gets = {
            "plain": stack.enter_context(plain(signer, {})),
            "headers": stack.enter_context(plain(signer, signed)),
        }
        for name, (purpose, is_stored) in CASES.items():
            store = stack.enter_context(Store(folder / name)) if is_stored else None
            options = {"purpose": purpose, "store": store}
            if purpose == "train-ai":
                options |= {"on_account": True, "budget": Budget("100", "USD", store=store)}
            buyers[name] = Buyer(sites)
            gets[name] = stack.enter_context(ours(buyers[name], **options))
        seconds = {name: [] for name in gets}
        # In turns, so that a change in the machine's speed touches all alike. A turn has several
        # pages, as a crawl has: one page alone would be timed with the last client's code cached.
        for done in range(0, pages, TURN):
            for name in _random.sample(list(gets), len(gets)):
                ahead = [_signed(signer, url) for _ in range(min(TURN, pages - done))]
                for headers in ahead:
                    signed |= headers
                    start = process_time()
                    got = gets[name](url)
                    seconds[name].append(process_time() - start)
                    if name in CASES:
                        assert (got.has_receipt, bool(got.charged)) == (True, "Paid" in name)
    own, with_headers, *cases = (median(each) * 1000 for each in seconds.values())
    sent = len(buyers["Paid"].pages) / pages
    added = with_headers - own, *(each - with_headers for each in cases)
    return [f"{own:.2f}", *(f"{each:+.2f}" for each in added), f"{sent:g}"]


def table(sites, reactor, names, pages, size):
    chosen = {name: each for name, each in drivers(reactor).items() if not names or name in names}
    rows = [[name, *measure(sites, *each, pages, size)] for name, each in chosen.items()]
    columns = "Driver", "Library alone", "Its work on further headers", *CASES
    return markdown_table([*columns, "Requests for a paid page"], rows)


def main(arguments=None):
    parser = ArgumentParser(prog="python -m benchmarks.client", description=__doc__)
    parser.add_argument("--drivers", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--size", type=int, default=2000, help="of a page, in bytes")
    options = parser.parse_args(arguments)
    print(f"Median milliseconds of the client's CPU for a page. {machine()}\n", flush=True)
    with open_sites() as sites, ways.Reactor() as reactor:
        print(table(sites, reactor, options.drivers, options.pages, options.size))


if __name__ == "__main__":
    main()
